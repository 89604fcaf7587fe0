#pragma once

#include <string>
#include <vector>

#include "protocol/table_definition.h"

// What changed between two definitions, a phrase for each change, such as "column a was renamed to b".

namespace upriver {

/// Columns at any depth, and the partitioning.
std::vector<std::string> SchemaChanges(const TableDefinition& from, const TableDefinition& to);
/// Properties, constraints and the table's comment.
std::vector<std::string> PropertyChanges(const TableDefinition& from, const TableDefinition& to);
/// Both of those, and the table features.
std::vector<std::string> DefinitionChanges(const TableDefinition& from, const TableDefinition& to);

}  // namespace upriver
