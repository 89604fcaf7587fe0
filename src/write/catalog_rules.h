#pragma once

#include "protocol/table_definition.h"
#include "table/table_handle.h"

// What it means for a table's definition that a catalog manages it, or that none does.

namespace upriver {

/// Adds what the table's catalog requires. For a table that has no such catalog, it refuses the feature.
DefinitionPtr WithCatalogRequirements(const TableHandle& table, DefinitionPtr definition);
/// Throws if the user has typed another value for a property that the catalog requires.
void RequireCatalogAccepts(const TableHandle& table, const Properties& typed);

/// For a copy of a table, which is not the catalog's.
void LeaveCatalogBehind(Protocol& protocol, Properties& properties);

}  // namespace upriver
