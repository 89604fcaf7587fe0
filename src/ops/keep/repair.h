#pragma once

#include "table/table_handle.h"

namespace upriver {

/// What `accept_loss` may lose. FSCK REPAIR asks only for data files that are missing.
enum class RepairScope { kEverything, kMissingFiles };

/// Mends what `Verify` finds. Gives a row a problem: `problem`, `path`, `action`, `rows_lost` and `repaired`.
Stream Repair(const TableHandle& held, const RepairOptions& options,
              RepairScope scope = RepairScope::kEverything);

}  // namespace upriver
