#pragma once

#include <string>
#include <vector>

#include "protocol/table_definition.h"

// What changed between two definitions, a phrase for each change, such as "column a was renamed to b".

namespace upriver {

struct ColumnDifference {
  std::string column;  ///< Empty for a change of no one column.
  std::string phrase;
  /// Only partition columns changed places, as deltalake makes them do whenever it merges a schema.
  bool is_incidental = false;
};

/// Columns at any depth, and the partitioning.
std::vector<ColumnDifference> ColumnDifferences(const TableDefinition& from, const TableDefinition& to);
std::vector<std::string> SchemaChanges(const TableDefinition& from, const TableDefinition& to);
/// Properties, constraints and the table's comment.
std::vector<std::string> PropertyChanges(const TableDefinition& from, const TableDefinition& to);
/// Those, and the table features.
std::vector<std::string> SettingChanges(const TableDefinition& from, const TableDefinition& to);
/// All of the above.
std::vector<std::string> DefinitionChanges(const TableDefinition& from, const TableDefinition& to);

}  // namespace upriver
