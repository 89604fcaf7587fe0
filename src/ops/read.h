#pragma once

#include <string>

#include "engine/queries.h"
#include "log/table_state.h"

namespace upriver {

/// Needs the engine only for a condition.
Stream Read(const StatePtr& state, const EnginePtr& engine, const ScanOptions& options);
/// A condition in Spark SQL as one in DuckDB's, on a relation called `t`.
std::string ConditionSql(const std::string& where, const Type& schema, const Queries& queries);
/// What can be understood of a condition in Spark SQL, which may be empty.
Predicate PredicateOf(const std::string& where, const Type& schema, const Queries& queries);
/// The data files that may hold a row matching `where`, from the log alone.
Stream ListFiles(const StatePtr& state, const EnginePtr& engine, const std::string& where);

}  // namespace upriver
