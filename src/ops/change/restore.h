#pragma once

#include "ops/change/reviewed_undo.h"
#include "ops/sets/table_group.h"

namespace upriver {

/// Plans for every table, tells the user what else will change, and commits unless it is a dry run. For whole
/// tables it gives Spark's columns, and for a part of a table counts of rows.
Stream Restore(const TableGroup& tables, const Ref& to, const RestoreOptions& options);

/// The same for one table, but only planned.
ReviewedUndo ReviewRestore(const TableHandle& table, const Ref& to, const RestoreOptions& options);

}  // namespace upriver
