#include "ops/change/known_features.h"

#include <set>

#include "base/text.h"
#include "protocol/features.h"
#include "protocol/iceberg_compat.h"

namespace upriver {
namespace {

void RequireKnownColumnRules(const TableHandle& table, const Type& type, const std::string& features) {
  static const std::set<std::string> kKnown = {
      kPhysicalNameKey, kColumnIdKey,      kNestedIdsKey,    kInvariantKey,    kGenerationKey,
      kTypeChangesKey,  kIdentityStartKey, kIdentityStepKey, kIdentityMarkKey, kIdentityExplicitKey};
  for (const Field& field : type.fields) {
    for (const auto& [key, value] : field.metadata) {
      if (!key.starts_with("delta.") || kKnown.contains(key)) continue;
      throw Error(
          ErrorCode::kUnsupported,
          Format("cannot clone {}: upriver does not support {}, which may be what gives the column {} its {}",
                 table.root(), features, field.name, key),
          "CREATE TABLE ... AS SELECT copies the rows alone, and `upriver archive` the table as it is");
    }
    RequireKnownColumnRules(table, field.type, features);
  }
}

}  // namespace

DefinitionPtr WithoutUnknownFeatures(const TableHandle& table, const DefinitionPtr& definition) {
  Protocol protocol = definition->protocol();
  const std::vector<std::string> unknown = UnknownWriterFeatures(protocol);
  for (const std::string& name : unknown) protocol.writer_features.erase(name);
  RequireWritable(protocol, table.root());
  if (unknown.empty()) return definition;

  const std::string features =
      Format("the writer feature{} {}", unknown.size() > 1 ? "s" : "", Join(unknown));
  RequireKnownColumnRules(table, definition->schema(), features);
  Metadata metadata = definition->metadata();
  std::vector<std::string> dropped;
  for (const auto& [key, value] : definition->properties()) {
    if (!IsUnknownDeltaProperty(key)) continue;
    metadata.properties.erase(key);
    dropped.push_back(key);
  }
  protocol.other_members.clear();
  metadata.other_members.clear();
  table.context().Warn(Format("the clone leaves behind what upriver does not support: {}{}", features,
                              dropped.empty() ? "" : ", and the properties " + Join(dropped)));
  return std::make_shared<TableDefinition>(std::move(protocol), std::move(metadata));
}

}  // namespace upriver
