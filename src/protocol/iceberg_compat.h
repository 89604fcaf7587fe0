#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "protocol/table_definition.h"

// The features icebergCompatV1 to V3 keep a table such that UniForm can describe its files to Iceberg.

namespace upriver {

/// The key of `Field::metadata` that holds the ids of the parts of the field's arrays and maps.
inline const std::string kNestedIdsKey = "delta.columnMapping.nested.ids";

/// 1, 2 or 3 for the highest version that these properties turn on, and 0 for none.
int IcebergCompatVersion(const Properties& properties);
/// The same, if the protocol has its feature too.
int IcebergCompatVersion(const TableDefinition& table);
/// Whether UniForm converts the table to this format: "iceberg" or "hudi".
bool ConvertsTo(const Properties& properties, std::string_view format);

/// By a path such as "col-a.value.element", which starts with the field's physical name.
std::map<std::string, std::int64_t> NestedIds(const Field& field);
/// Numbers the parts of arrays and maps that have no id yet. Every column must have its physical name.
void AssignNestedIds(Type& schema, std::int64_t& last_id);

}  // namespace upriver
