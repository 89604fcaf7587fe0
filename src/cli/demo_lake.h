#pragma once

#include <string>

#include "upriver/options.h"

namespace upriver::cli {

/// Builds a shop's tables in a new folder, with twelve days of history. One commit of `orders` is bad, and
/// `customers` has a branch with a conflict.
void BuildDemoLake(const std::string& folder, const Options& options);

}  // namespace upriver::cli
