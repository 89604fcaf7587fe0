#pragma once

#include <set>
#include <string>
#include <vector>

#include "log/commit_metrics.h"
#include "ops/sets/table_group.h"
#include "table/timeline.h"

// A condition on commits sees the columns of the history with its statistics, `table`, and each key of a
// commitInfo as a column. A key that some table of the set has is NULL in the others, and one that none has
// is a mistake.

namespace upriver {

/// The history of the tables, newest first. For `on_error`, see `TableGroup::Read`.
Stream SearchHistory(const TableGroup& tables, const HistoryOptions& options,
                     const TableGroup::OnError& on_error = {});

/// For each table, the versions that match the condition. A table that fails stops all, and so does a damaged
/// commit that the condition does not rule out by its table, version or time.
std::vector<std::set<Version>> MatchingCommits(const TableGroup& tables, const std::string& where);

/// One row of the history with its statistics, but with these counts of rows.
Batch DescribeCommit(const TableHandle& table, Timeline& timeline, Version version, const CommitRows& rows);

}  // namespace upriver
