#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace upriver {

/// Finds the position of a column's name in constant time, where a search for each of thousands of columns
/// would take quadratic time. Names match as in `EqualsIgnoreCase`.
class NameIndex {
 public:
  NameIndex() = default;
  /// Indexes the `name` of each item, such as the fields of a struct.
  template <typename Named>
  explicit NameIndex(const std::vector<Named>& items) {
    for (const Named& item : items) Add(item.name);
  }

  /// Gives the name the next position, counting from zero. False if it was there already in any letter case.
  bool Add(std::string_view name);
  /// The first position of the name as it is spelled, or else of the name in any letter case.
  std::optional<std::size_t> Find(std::string_view name) const;

 private:
  std::size_t size_ = 0;
  std::unordered_map<std::string, std::size_t> by_spelling_;
  std::unordered_map<std::u32string, std::size_t> by_lower_case_;
};

}  // namespace upriver
