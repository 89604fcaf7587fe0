#include "write/catalog_rules.h"

#include <utility>

#include "base/text.h"
#include "log/managing_catalog.h"
#include "protocol/features.h"
#include "write/definition_change.h"

namespace upriver {

DefinitionPtr WithCatalogRequirements(const TableHandle& table, DefinitionPtr definition) {
  const ManagingCatalog* catalog = table.log().catalog();
  if (catalog == nullptr) {
    if (!IsCatalogManaged(definition->protocol())) return definition;
    throw Error(ErrorCode::kUnsupported,
                Format("cannot give {} the feature catalogManaged: no catalog manages it", table.root()),
                "a table that is created in Unity Catalog with no LOCATION has the feature");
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
  return lacking.empty() ? std::move(definition) : WithProperties(*definition, lacking);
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
