#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "log/table_state.h"

// The content of Delta's own metadata domains.

namespace upriver {

/// The highest row id given out, by the configuration of `kRowTrackingDomain`.
std::int64_t RowIdMark(const std::string& configuration);
Domain RowTrackingDomain(std::int64_t mark);

/// Each as its logical names, down through structs.
std::vector<std::vector<std::string>> ClusteringColumns(const TableState& state);
/// Takes dotted logical names.
Domain ClusteringDomain(const TableDefinition& table, const std::vector<std::string>& columns);

}  // namespace upriver
