#pragma once

#include "engine/duckdb_api.h"

namespace upriver {

/// Registers the functions of variants that dialect/engine_functions.h names.
void RegisterVariantFunctions(duck::Connection* connection);

}  // namespace upriver
