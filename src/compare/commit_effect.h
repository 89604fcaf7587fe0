#pragma once

#include <functional>
#include <vector>

#include "compare/commit_walk.h"
#include "log/commit_metrics.h"

namespace upriver {

/// The rows that a commit inserted, updated and deleted, from the log alone. The files' row counts give the
/// net change, and the writer's metrics tell the real changes from rows that were merely copied. A count that
/// neither gives is absent.
CommitRows RowsChangedBy(const Commit& commit);

/// Visits, oldest first and in bounded memory, each commit of `wanted` whose effect the log still tells.
/// Gives the versions of `wanted` that it had to leave out, although their commit files are there.
std::vector<VersionRange> ForEachCommit(const TableHandle& table, const LogListing& listing,
                                        VersionRange wanted, const std::function<void(Commit)>& visit);

}  // namespace upriver
