#include "protocol/iceberg_compat.h"

#include <simdjson.h>

#include <algorithm>

#include "base/text.h"
#include "protocol/features.h"
#include "protocol/json_object.h"

namespace upriver {
namespace {

/// `ids` are those of the nearest field of a struct, and `path` leads from there to `type`.
void NumberParts(Type& type, const std::string& path, std::map<std::string, std::int64_t>& ids,
                 std::int64_t& last_id) {
  if (type.kind == Type::kStruct) return AssignNestedIds(type, last_id);
  for (Field& part : type.fields) {
    const std::string inner = path + "." + part.name;
    if (!ids.contains(inner)) ids[inner] = ++last_id;
    NumberParts(part.type, inner, ids, last_id);
  }
}

}  // namespace

int IcebergCompatVersion(const Properties& properties) {
  if (IsEnabled(properties, kEnableIcebergCompatV3)) return 3;
  if (IsEnabled(properties, kEnableIcebergCompatV2)) return 2;
  return IsEnabled(properties, kEnableIcebergCompatV1) ? 1 : 0;
}

int IcebergCompatVersion(const TableDefinition& table) {
  const int version = IcebergCompatVersion(table.properties());
  return version > 0 && Supports(table.protocol(), Format("icebergCompatV{}", version)) ? version : 0;
}

bool ConvertsTo(const Properties& properties, std::string_view format) {
  return std::ranges::any_of(Split(PropertyOr(properties, kUniversalFormats, ""), ','),
                             [&](const std::string& name) { return Trim(name) == format; });
}

std::map<std::string, std::int64_t> NestedIds(const Field& field) {
  std::map<std::string, std::int64_t> ids;
  const auto stored = field.metadata.find(kNestedIdsKey);
  if (stored == field.metadata.end()) return ids;
  simdjson::dom::parser parser;
  simdjson::dom::object members;
  if (parser.parse(stored->second).get(members) != simdjson::SUCCESS) return ids;
  for (const auto [path, value] : members) {
    if (std::int64_t id = 0; value.get(id) == simdjson::SUCCESS) ids.emplace(path, id);
  }
  return ids;
}

void AssignNestedIds(Type& schema, std::int64_t& last_id) {
  for (Field& field : schema.fields) {
    std::map<std::string, std::int64_t> ids = NestedIds(field);
    const std::size_t known = ids.size();
    NumberParts(field.type, PhysicalName(field, ColumnMapping::kName), ids, last_id);
    if (ids.size() == known) continue;
    JsonObject json;
    for (const auto& [path, id] : ids) json.Add(path, id);
    field.metadata[kNestedIdsKey] = json.str();
  }
}

}  // namespace upriver
