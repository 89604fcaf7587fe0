#pragma once

#include <map>
#include <string>

#include "base/stream.h"
#include "upriver/options.h"

namespace upriver {

/// Each parameter as a constant DuckDB expression.
std::map<std::string, std::string> ParameterLiterals(const Batch& parameters);

}  // namespace upriver
