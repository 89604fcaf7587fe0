#pragma once

#include <string>
#include "engine/queries.h"

namespace upriver {

inline const std::string kConditionAlias = "t";

/// A condition in Spark SQL as one in DuckDB's, on a relation called `kConditionAlias`.
std::string ConditionSql(const std::string& where, const Type& schema, const Queries& queries);
/// What can be understood of a condition in Spark SQL, which may be empty.
Predicate PredicateOf(const std::string& where, const Type& schema, const Queries& queries);
/// For a condition that chooses the rows to change. Throws if it is wrong, or if it depends on a collation.
void RequireExactCondition(const std::string& where, const Type& schema, const Queries& queries);
/// Whether the condition takes the same rows whenever it is evaluated: it asks for no time and no random
/// value.
bool IsRepeatable(const std::string& where, const Type& schema, const Queries& queries);

}  // namespace upriver
