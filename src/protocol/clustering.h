#pragma once

#include <vector>

#include "protocol/column_path.h"
#include "protocol/table_definition.h"

namespace upriver {

/// The clustering columns among a table's live `domains`, by their logical names.
std::vector<ColumnPath> ClusteringColumns(const TableDefinition& table, const Properties& domains);

/// The domain that clusters a table by these columns, after checking that Spark could. The protocol must also
/// get the feature "clustering".
Domain ClusteringDomain(const TableDefinition& table, const std::vector<ColumnPath>& columns);

}  // namespace upriver
