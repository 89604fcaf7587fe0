#pragma once

#include <map>
#include <string>

#include "base/stream.h"

namespace upriver {

/// What a program hands to its SQL.
struct Bindings {
  /// Each is read once, before the first statement, and hides any view or table of its name.
  std::map<std::string, Stream> tables;
  /// One row, or null. Each column is the value of `:name`.
  Batch parameters;
};

/// Each parameter as a constant DuckDB expression.
std::map<std::string, std::string> ParameterLiterals(const Batch& parameters);

}  // namespace upriver
