#include "storage/places.h"

#include "base/location.h"
#include "storage/store.h"

namespace upriver {
namespace {

std::optional<std::string> SpelledUnder(const std::string& folder, const std::string& location) {
  const std::string prefix = JoinLocation(folder, "");
  if (!location.starts_with(prefix) || location.find("/../") != std::string::npos) return std::nullopt;
  return location.substr(prefix.size());
}

}  // namespace

bool IsSamePlace(const std::string& one, const std::string& other) {
  return one == other ||
         (!IsRemote(one) && !IsRemote(other) && CanonicalLocation(one) == CanonicalLocation(other));
}

std::optional<std::string> NameUnder(const std::string& folder, const std::string& location) {
  if (auto name = SpelledUnder(folder, location)) return name;
  return SpelledUnder(CanonicalLocation(folder), CanonicalLocation(location));
}

bool OneHoldsTheOther(const std::string& one, const std::string& other) {
  return CanonicalLocation(one) == CanonicalLocation(other) || NameUnder(one, other) || NameUnder(other, one);
}

}  // namespace upriver
