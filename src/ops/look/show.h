#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/stream.h"
#include "table/table_handle.h"

// SHOW and DESCRIBE of one version, with Spark's columns. `name` is the table's, if a catalog found it.

namespace upriver {

/// The text as a literal of Spark SQL.
std::string SparkString(std::string_view text);

/// The table's properties, and its protocol in the form of properties.
Properties ShownProperties(const TableDefinition& definition);
Stream ShowProperties(const TableDefinition& definition, const std::optional<std::string>& key);
Stream ShowPartitions(const TableHandle& table, const TableState& state);
/// A statement that makes an empty table like this one, then one for each constraint.
Stream ShowCreateTable(const TableHandle& table, const TableState& state,
                       const std::optional<std::string>& name);

Stream DescribeColumns(const Type& schema);
Stream DescribeTable(const TableHandle& table, const TableState& state,
                     const std::optional<std::string>& name, bool is_extended);

}  // namespace upriver
