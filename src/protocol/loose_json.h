#pragma once

#include <string>
#include <string_view>

namespace upriver {

/// Rewrites as strict JSON what Spark's parser takes and ours do not. NaN and the infinities become strings,
/// a whole number beyond 64 bits becomes a real one, and half of a surrogate pair becomes "?", as it does in
/// Spark. All else stays as it is, so text that is cut short or damaged still fails to parse.
std::string ToStrictJson(std::string_view json);

}  // namespace upriver
