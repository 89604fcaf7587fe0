#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <unordered_map>

namespace upriver::anomaly {

/// Counts the rows of a table whose key an earlier row has too, as rows come and go. Past a million keys it
/// keeps those whose hash ends in enough zeros, and its count is an estimate.
class KeyCensus {
 public:
  void Add(std::string_view key, std::int64_t copies) {
    constexpr std::size_t kMostKeys = 1 << 20;
    const std::size_t hash = std::hash<std::string_view>()(key);
    if (hash % one_in_ != 0) return;
    std::int64_t& count = counts_[hash];
    repeats_ += Surplus(count + copies) - Surplus(count);
    count += copies;
    if (count == 0) counts_.erase(hash);
    if (counts_.size() <= kMostKeys) return;
    one_in_ *= 2;
    std::erase_if(counts_, [&](const auto& entry) { return entry.first % one_in_ != 0; });
  }

  /// Only its changes mean anything.
  std::int64_t repeats() const { return repeats_; }

 private:
  std::int64_t Surplus(std::int64_t count) const {
    return count > 1 ? (count - 1) * static_cast<std::int64_t>(one_in_) : 0;
  }

  std::unordered_map<std::size_t, std::int64_t> counts_;
  std::size_t one_in_ = 1;
  std::int64_t repeats_ = 0;
};

}  // namespace upriver::anomaly
