#pragma once

#include "table/table_handle.h"

namespace upriver {

/// Mends what `Verify` finds. Gives a row a problem: `problem`, `path`, `action`, `rows_lost` and `repaired`.
Stream Repair(const TableHandle& table, const RepairOptions& options);

}  // namespace upriver
