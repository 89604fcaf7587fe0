#pragma once

#include <optional>
#include <string>

// Whether locations are the same or nested, however they are reached. On a disk these follow symbolic links,
// unless the spelling alone gives the answer. What is written down keeps the spelling that it came in.

namespace upriver {

/// Unlike a comparison of `CanonicalLocation`, this errs towards "different".
bool IsSamePlace(const std::string& one, const std::string& other);

/// What follows `folder` in the location, or nothing if it lies elsewhere.
std::optional<std::string> NameUnder(const std::string& folder, const std::string& location);

/// Whether they are the same, or one lies inside the other.
bool OneHoldsTheOther(const std::string& one, const std::string& other);

}  // namespace upriver
