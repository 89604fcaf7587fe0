#pragma once

#include "protocol/table_definition.h"
#include "table/table_handle.h"

// What it means for a table's definition that a catalog manages it, or that none does.

namespace upriver {

/// Adds what the table's catalog requires, and throws for a change from `before` that it is known to refuse.
/// For a table that has no such catalog, it refuses the feature. `before` is null for a new table.
DefinitionPtr WithCatalogRequirements(const TableHandle& table, const TableDefinition* before,
                                      DefinitionPtr definition);
/// Throws if the user has typed another value for a property that the catalog requires.
void RequireCatalogAccepts(const TableHandle& table, const Properties& typed);

/// For a copy of a table, which is not the catalog's.
void LeaveCatalogBehind(Protocol& protocol, Properties& properties);

}  // namespace upriver
