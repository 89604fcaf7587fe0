#include "protocol/clustering.h"

#include <simdjson.h>

#include <algorithm>

#include "base/text.h"
#include "protocol/carried_types.h"
#include "protocol/features.h"
#include "protocol/json_object.h"
#include "upriver/error.h"

namespace upriver {
namespace {

constexpr std::size_t kMaxClusteringColumns = 4;

/// Empty for a column that the schema no longer has, as after some overwrites of it.
ColumnPath LogicalPath(const TableDefinition& table, simdjson::dom::array physical) {
  ColumnPath path;
  const Type* parent = &table.schema();
  for (const std::string_view name : physical) {
    const auto field = std::ranges::find_if(
        parent->fields, [&](const Field& f) { return EqualsIgnoreCase(table.PhysicalName(f), name); });
    if (field == parent->fields.end()) return {};
    path.push_back(field->name);
    parent = &field->type;
  }
  return path;
}

std::string PhysicalPathJson(const TableDefinition& table, const ColumnPath& column) {
  std::vector<std::string> names;
  const auto fields = FieldsAlong(table.schema(), column);
  for (const Field* field : fields) {
    const Type& type = field->type;
    const bool has_bounds = type.kind >= Type::kByte && type.kind < Type::kVariant &&
                            type.kind != Type::kBinary && !IsCarried(type);
    if (field == fields.back() ? !has_bounds : type.kind != Type::kStruct) {
      throw Error(ErrorCode::kInvalidArgument,
                  Format("cannot cluster by {}: {} has no statistics", PathText(column), TypeName(type)),
                  "cluster by numbers, strings, dates or timestamps");
    }
    names.push_back(table.PhysicalName(*field));
  }
  return ListJson(names);
}

}  // namespace

void RequireNoLiquid(const Protocol& protocol, std::string_view action) {
  if (!Supports(protocol, "liquid") || Supports(protocol, "clustering")) return;
  throw Error(ErrorCode::kUnsupported,
              Format("cannot {} a table with the feature liquid, an early form of clustering", action),
              "do it in Databricks, or copy the rows into a new table with CREATE TABLE ... AS SELECT");
}

std::vector<ColumnPath> ClusteringColumns(const TableDefinition& table, const Properties& domains) {
  std::vector<ColumnPath> columns;
  const bool is_liquid = !domains.contains(kClusteringDomain);
  const auto domain = domains.find(is_liquid ? kLiquidDomain : kClusteringDomain);
  if (domain == domains.end()) return columns;
  try {
    simdjson::dom::parser parser;
    const simdjson::dom::array paths = parser.parse(domain->second)["clusteringColumns"];
    for (const simdjson::dom::element path : paths) {
      const simdjson::dom::array names = is_liquid ? path["physicalName"].get_array() : path.get_array();
      columns.push_back(LogicalPath(table, names));
    }
  } catch (const simdjson::simdjson_error& error) {
    throw Error(ErrorCode::kCorrupt, Format("the table's clustering columns are damaged: {}", error.what()));
  }
  std::erase(columns, ColumnPath());
  return columns;
}

Domain ClusteringDomain(const TableDefinition& table, const std::vector<ColumnPath>& columns) {
  if (!columns.empty() && !table.partition_fields().empty()) {
    throw Error(ErrorCode::kInvalidArgument, "a table cannot be both partitioned and clustered");
  }
  if (columns.size() > kMaxClusteringColumns) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("a table is clustered by at most {} columns", kMaxClusteringColumns));
  }
  std::vector<std::string> paths;
  for (const ColumnPath& column : columns) {
    std::string path = PhysicalPathJson(table, column);
    if (std::ranges::count(paths, path) > 0) {
      throw Error(ErrorCode::kInvalidArgument, Format("CLUSTER BY names {} twice", PathText(column)));
    }
    paths.push_back(std::move(path));
  }
  JsonObject json;
  json.Raw("clusteringColumns", "[" + Join(paths, ",") + "]").Add("domainName", kClusteringDomain);
  return {kClusteringDomain, json.str()};
}

}  // namespace upriver
