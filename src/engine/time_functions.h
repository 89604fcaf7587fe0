#pragma once

#include "engine/duckdb_api.h"

namespace upriver {

/// Registers all the functions that dialect/engine_functions.h names.
void RegisterTimeFunctions(duck::Connection* connection);

}  // namespace upriver
