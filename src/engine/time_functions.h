#pragma once

#include "engine/duckdb_api.h"

namespace upriver {

/// Registers `kInstantFunction` and `kLocalTimeFunction`, by which a column of text reads just as a literal
/// does.
void RegisterTimeFunctions(duck::Connection* connection);

}  // namespace upriver
