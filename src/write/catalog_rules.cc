#include "write/catalog_rules.h"

#include <utility>

#include "base/text.h"
#include "log/managing_catalog.h"
#include "protocol/features.h"
#include "write/definition_change.h"

namespace upriver {

DefinitionPtr WithCatalogRequirements(const TableHandle& table, const TableDefinition* before,
                                      DefinitionPtr definition) {
  const ManagingCatalog* catalog = table.log().catalog();
  if (catalog == nullptr) {
    if (!IsCatalogManaged(definition->protocol())) return definition;
    throw Error(ErrorCode::kUnsupported,
                Format("cannot give {} the feature catalogManaged: no catalog manages it", table.root()),
                "a table that is created in Unity Catalog with no LOCATION has the feature");
  }
  const std::string name = table.name.value_or(table.root());
  if (before != nullptr && before->mapping() != ColumnMapping::kNone &&
      definition->mapping() == ColumnMapping::kNone) {
    throw Error(
        ErrorCode::kUnsupported,
        Format("cannot turn off the column mapping of {}: its catalog does not allow that", name),
        "`restore --where true` and INSERT OVERWRITE replace the rows, and keep the table's definition");
  }
  Properties lacking = catalog->required_properties();
  // The catalog's list of versions has no other clock.
  lacking[kEnableInCommitTimestamps] = "true";
  std::erase_if(lacking, [&](const auto& required) {
    const auto& [key, value] = required;
    if (key.starts_with(kFeaturePrefix))
      return Supports(definition->protocol(), key.substr(kFeaturePrefix.size()));
    return PropertyOr(definition->properties(), key, "") == value;
  });
  if (lacking.empty()) return definition;
  try {
    return WithProperties(*definition, lacking);
  } catch (const Error& error) {
    throw Error(
        error.code(), Format("{} cannot have what its catalog requires: {}", name, error.what()),
        "copy just the rows with CREATE TABLE ... AS SELECT, or make an external table with LOCATION");
  }
}

void RequireCatalogAccepts(const TableHandle& table, const Properties& typed) {
  const ManagingCatalog* catalog = table.log().catalog();
  if (catalog == nullptr) return;
  for (const auto& [key, value] : typed) {
    const auto required = catalog->required_properties().find(CanonicalKey(key));
    if (required == catalog->required_properties().end() || EqualsIgnoreCase(required->second, value))
      continue;
    throw Error(ErrorCode::kInvalidArgument,
                Format("cannot change {} of {}: its catalog requires '{}'", required->first,
                       table.name.value_or(table.root()), required->second),
                "leave that property out");
  }
}

void LeaveCatalogBehind(Protocol& protocol, Properties& properties) {
  protocol = WithoutCatalogFeatures(std::move(protocol));
  properties.erase(kCatalogTableId);
}

}  // namespace upriver
