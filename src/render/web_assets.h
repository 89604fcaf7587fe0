#pragma once

#include <string_view>

namespace upriver {

/// A file that the build made from web/, such as "report.js" or "report.css". Empty if there is none.
std::string_view WebAsset(std::string_view name);

}  // namespace upriver
