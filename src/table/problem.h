#pragma once

#include <optional>
#include <string>
#include "upriver/types.h"

namespace upriver {

/// Something that is wrong with a table's own files.
struct Problem {
  const char* kind;
  std::optional<Version> version;
  std::string location;
  std::string text;
};

}  // namespace upriver
