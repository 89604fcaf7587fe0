#pragma once

#include "engine/duckdb_api.h"

namespace upriver {

/// Registers all the functions that dialect/engine_functions.h names.
void RegisterDialectFunctions(duck::Connection* connection);

}  // namespace upriver
