#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/column_path.h"
#include "protocol/table_definition.h"

namespace upriver {

/// Where the feature "liquid", Databricks' clustering before the protocol had any, keeps its columns.
inline const std::string kLiquidDomain = "delta.liquid";

/// Throws if that feature clusters the table. It has no specification, so upriver keeps it as it is, and
/// refuses whatever would have to change it. `action` completes "cannot ...".
void RequireNoLiquid(const Protocol& protocol, std::string_view action);

/// The clustering columns among a table's live `domains`, by their logical names.
std::vector<ColumnPath> ClusteringColumns(const TableDefinition& table, const Properties& domains);

/// The domain that clusters a table by these columns, after checking that Spark could. The protocol must also
/// get the feature "clustering".
Domain ClusteringDomain(const TableDefinition& table, const std::vector<ColumnPath>& columns);

}  // namespace upriver
