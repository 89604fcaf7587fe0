#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "compare/file_diff.h"
#include "distributed/cluster.h"
#include "distributed/entries.h"

// `CopyRowsWithIds` on a cluster. Each partition takes some ranges of row ids, from both sides.

namespace upriver {

std::vector<DataFile> CopyRowsWithIdsOn(Cluster& cluster, const TableHandle& table,
                                        const RowCandidates& rows);

/// Tasks are files. Gives the rows of the earlier side, and just the ids and versions of the later.
EntrySource ReadRowIdsStage(const TableHandle& table, const nlohmann::json& job, EntryReader& input);
/// Writes files, and reports them.
EntrySource CopyRowsWithIdsStage(const TableHandle& table, const nlohmann::json& job, EntryReader& input);

}  // namespace upriver
