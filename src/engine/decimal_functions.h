#pragma once

#include <set>
#include <string>
#include <string_view>

#include "engine/duckdb_api.h"

namespace upriver {

/// Registers each decimal product and quotient that the query calls and `registered` lacks, and adds its name
/// there. DuckDB's C API fixes a function's result type, and there are too many types to register at the
/// start.
void RegisterDecimalFunctions(duck::Connection* connection, std::string_view query,
                              std::set<std::string>& registered);

}  // namespace upriver
