#pragma once

#include "distributed/cluster.h"
#include "ops/change/reviewed_undo.h"
#include "ops/sets/table_group.h"

namespace upriver {

/// Appends to each table one commit that undoes the chosen commits and keeps the others. Gives a row of
/// counts a table. Throws kConflict, listing them, if rows were changed again and the options do not say what
/// to do about it; no table is then changed.
Stream Revert(const TableGroup& tables, const Commits& commits, const RevertOptions& options);
/// The same for one table, whose rows only the cluster reads and writes. It can neither rehearse nor give all
/// the conflicts.
Stream RevertOnCluster(Cluster& cluster, const TableHandle& table, const Commits& commits,
                       const RevertOptions& options);

/// The same for one table, but only planned. Conflicts are in the plan, and no error.
ReviewedUndo ReviewRevert(const TableHandle& table, const Commits& commits, const RevertOptions& options);

}  // namespace upriver
