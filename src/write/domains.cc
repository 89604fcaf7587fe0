#include "write/domains.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "protocol/features.h"
#include "protocol/json_object.h"

namespace upriver {
namespace {

template <typename T>
T Member(const std::string& domain, const std::string& configuration, const char* key) {
  try {
    return nlohmann::json::parse(configuration).at(key).get<T>();
  } catch (const nlohmann::json::exception&) {
    throw Error(ErrorCode::kCorrupt, Format("the metadata domain {} has no valid {}", domain, key),
                "look for the commit that last set it, in _delta_log");
  }
}

}  // namespace

std::int64_t RowIdMark(const std::string& configuration) {
  return Member<std::int64_t>(kRowTrackingDomain, configuration, "rowIdHighWaterMark");
}

Domain RowTrackingDomain(std::int64_t mark) {
  return {kRowTrackingDomain, JsonObject().Add("rowIdHighWaterMark", mark).str()};
}

std::vector<std::vector<std::string>> ClusteringColumns(const TableState& state) {
  const TableDefinition& table = state.definition();
  if (!Supports(table.protocol(), "clustering")) return {};
  const std::string configuration = PropertyOr(state.Domains(), kClusteringDomain, "");
  if (configuration.empty()) return {};
  std::vector<std::vector<std::string>> columns;
  for (const auto& column :
       Member<std::vector<nlohmann::json>>(kClusteringDomain, configuration, "clusteringColumns")) {
    // Spark writes each column as a list of names, and the protocol's example as one name.
    std::vector<std::string>& logical = columns.emplace_back();
    const Type* parent = &table.schema();
    for (const auto& part : column.is_array() ? column : nlohmann::json::array({column})) {
      const std::string physical = part.is_string() ? part.get<std::string>() : part.dump();
      const auto field =
          std::ranges::find(parent->fields, physical, [&](const Field& f) { return table.PhysicalName(f); });
      logical.push_back(field != parent->fields.end() ? field->name : physical);
      if (field != parent->fields.end()) parent = &field->type;
    }
  }
  return columns;
}

Domain ClusteringDomain(const TableDefinition& table, const std::vector<std::string>& columns) {
  std::vector<std::string> lists;
  for (const std::string& column : columns) {
    std::vector<std::string> physical;
    const Type* type = &table.schema();
    for (const std::string& name : type->Find(column) != nullptr ? std::vector{column} : Split(column, '.')) {
      const Field& field = type->Get(name);
      physical.push_back(table.PhysicalName(field));
      type = &field.type;
    }
    if (type->kind >= Type::kVariant || type->kind == Type::kBoolean || type->kind == Type::kBinary) {
      throw Error(ErrorCode::kInvalidArgument,
                  Format("cannot cluster by '{}': a {} has no statistics", column, TypeName(*type)),
                  "choose a number, string, date or timestamp column");
    }
    lists.push_back(ListJson(physical));
  }
  return {kClusteringDomain, JsonObject()
                                 .Raw("clusteringColumns", "[" + Join(lists, ",") + "]")
                                 .Add("domainName", kClusteringDomain)
                                 .str()};
}

}  // namespace upriver
