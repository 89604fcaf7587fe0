#pragma once

#include <vector>

#include "compare/file_diff.h"
#include "engine/queries.h"
#include "table/table_handle.h"

namespace upriver {

/// Writes the rows of the earlier side to new files, for a table with row tracking. Each keeps its id. One
/// that the later side holds unchanged keeps its commit version too, and the others take that of the coming
/// commit.
std::vector<DataFile> CopyRowsWithIds(const TableHandle& table, const RowCandidates& rows);

}  // namespace upriver
