#pragma once

#include "engine/duckdb_api.h"

namespace upriver {

/// Registers the hashes and digests that dialect/engine_functions.h names.
void RegisterHashFunctions(duck::Connection* connection);

}  // namespace upriver
