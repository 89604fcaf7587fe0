#include "base/name_index.h"

#include <utf8proc.h>

#include <cstdint>

namespace upriver {
namespace {

/// Equal for two names just when `EqualsIgnoreCase` holds. A byte that is not UTF-8 matches only itself.
std::u32string LowerCaseKey(std::string_view name) {
  std::u32string key;
  while (!name.empty()) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(name.data());
    std::int32_t point = 0;
    const auto length = utf8proc_iterate(bytes, std::ssize(name), &point);
    key += static_cast<char32_t>(length > 0 ? utf8proc_tolower(point) : -bytes[0]);
    name.remove_prefix(length > 0 ? length : 1);
  }
  return key;
}

}  // namespace

bool NameIndex::Add(std::string_view name) {
  const std::size_t position = size_++;
  by_spelling_.emplace(name, position);
  return by_lower_case_.emplace(LowerCaseKey(name), position).second;
}

std::optional<std::size_t> NameIndex::Find(std::string_view name) const {
  if (const auto found = by_spelling_.find(std::string(name)); found != by_spelling_.end())
    return found->second;
  if (const auto found = by_lower_case_.find(LowerCaseKey(name)); found != by_lower_case_.end())
    return found->second;
  return std::nullopt;
}

}  // namespace upriver
