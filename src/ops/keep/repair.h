#pragma once

#include "table/table_handle.h"

namespace upriver {

struct RepairScope {
  /// Narrows `accept_loss` to data files that are missing, which is all that FSCK REPAIR asks for.
  bool loses_only_missing_files = false;
  /// Reads every row of every data file, as `verify --deep` does, and not just its footer.
  bool deep = false;
};

/// Mends what `Verify` finds. Gives a row a problem: `problem`, `path`, `action`, `rows_lost` and `repaired`.
Stream Repair(const TableHandle& held, const RepairOptions& options, const RepairScope& scope = {});

}  // namespace upriver
