#pragma once

#include <string>

#include "upriver/options.h"

namespace upriver::cli {

/// Builds a shop's warehouse in a new folder, with two weeks of history. One commit of `shop.orders` is bad,
/// and `shop.customers` has a branch with a conflict.
void BuildDemoLake(const std::string& folder, const Options& options);

}  // namespace upriver::cli
