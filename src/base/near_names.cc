#include "base/near_names.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <set>
#include <utility>

#include "base/text.h"

namespace upriver {
namespace {

/// How many letters must be added, removed, replaced or swapped with a neighbour to turn one into the other.
std::size_t TypingErrors(std::string_view a, std::string_view b) {
  std::vector<std::size_t> two_above(b.size() + 1);
  std::vector<std::size_t> above(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(two_above, above);
    std::swap(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (is_swap) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string SuggestNames(std::string_view unknown, const std::vector<std::string>& known,
                         const std::string& hint) {
  constexpr std::size_t kMostSuggested = 3;
  constexpr std::size_t kLongestName = 256;
  constexpr std::size_t kShortestPart = 4;
  if (unknown.size() > kLongestName) return hint;
  const std::string typed = Lower(unknown);
  const std::size_t allowed = std::min<std::size_t>((typed.size() + 1) / 4, 3);
  std::set<std::pair<std::size_t, std::string>> near;
  for (const std::string& name : known) {
    if (name.size() > kLongestName) continue;
    const std::string lowered = Lower(name);
    const std::size_t errors = TypingErrors(typed, lowered);
    const bool is_part = typed.size() >= kShortestPart && lowered.find(typed) != std::string::npos;
    if (errors <= allowed || is_part) near.emplace(errors, name);
  }
  std::vector<std::string> names;
  for (const auto& [errors, name] : near) {
    if (names.size() < kMostSuggested) names.push_back(name);
  }
  if (names.empty()) return hint;
  return Format("did you mean {}?{}{}", Join(names, " or "), hint.empty() ? "" : " ", hint);
}

}  // namespace upriver
