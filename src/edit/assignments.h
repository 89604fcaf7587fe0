#pragma once

#include <map>
#include <string>
#include <vector>

#include "edit/statements.h"

// Turns the values that a statement gives to columns into DuckDB's SQL, in the columns' own types.

namespace upriver {

/// Converts a value for a column. Struct fields match by name, and those that the value lacks are NULL.
std::string AssignByName(const std::string& value, const Type& from, const Field& to, const Zone& zone);

/// The column that an assignment names, less the target's alias.
std::vector<std::string> AssignedPath(const Target& target, const Type& schema, const Assignment& assignment);

/// An expression with the type that DuckDB finds for it.
struct TypedValue {
  std::vector<std::string> path;
  std::string sql;  ///< Empty for DEFAULT.
  Type type;
};
/// `from` is the FROM clause in which the values make sense.
std::vector<TypedValue> TypeAssignments(const Target& target, const Type& schema,
                                        const std::vector<Assignment>& assignments, const std::string& from);

enum class RowKind { kUpdated, kInserted };
/// The new value of each top-level column that is assigned, wholly or in part, by its name in the table.
/// Refuses what the table forbids, such as updating an identity column.
std::map<std::string, std::string> NewValues(const Target& target, const Type& schema,
                                             const std::vector<TypedValue>& values, RowKind kind);

}  // namespace upriver
