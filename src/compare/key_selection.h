#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "compare/row_codec.h"
#include "protocol/predicate.h"

namespace upriver {

/// Some keys, as `RowCodec::Key` gives them, to which reading can be narrowed. Past `most_bytes` of them it
/// remembers only their bounds, and lets every key pass. Once filled, it is safe to share between threads.
class KeySelection {
 public:
  static constexpr std::int64_t kMostBytes = 128 << 20;

  explicit KeySelection(RowCodec codec, std::int64_t most_bytes = kMostBytes);

  void Add(std::string_view key);
  bool empty() const { return is_exact_ && keys_.empty(); }
  bool is_exact() const { return is_exact_; }
  bool MayHold(std::string_view key) const { return !is_exact_ || keys_.contains(key); }
  /// Holds for every row that has one of the keys.
  Predicate Filter() const;
  /// At most three made-up keys, which in each column have the same bounds as all the keys.
  std::vector<std::string> Corners() const;

 private:
  /// Of one column's cells. The bounds leave NULL out, and are empty until there is a value.
  struct Range {
    std::string low;
    std::string high;
    bool has_null = false;

    void Add(std::string_view cell);
    Predicate Filter(const Field& field) const;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Predicate FilterOf(const std::vector<Range>& ranges) const;

  RowCodec codec_;
  std::unordered_set<std::string, Hash, std::equal_to<>> keys_;
  std::vector<Range> ranges_;
  std::int64_t spare_bytes_;
  bool is_exact_ = true;
};

}  // namespace upriver
