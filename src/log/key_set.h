#pragma once

#include <bit>
#include <cstddef>
#include <functional>
#include <memory_resource>
#include <string_view>
#include <vector>

namespace upriver {

/// A set of file keys with its size known beforehand: one flat table, and no allocation per key.
class KeySet {
 public:
  explicit KeySet(std::size_t capacity) : slots_(std::bit_ceil(2 * capacity + 2)) {}

  /// False if it was there. A key that does not outlive the set must be `transient`, and is then copied.
  bool Insert(std::string_view key, bool transient) {
    const std::size_t hash = std::hash<std::string_view>()(key);
    Slot& slot = slots_[Probe(key, hash)];
    if (slot.key.data() != nullptr) return false;
    if (transient) {
      auto* copy = static_cast<char*>(copies_.allocate(key.size() + 1, 1));
      key = {copy, key.copy(copy, key.size())};
    }
    slot = {hash, key};
    return true;
  }

  bool Contains(std::string_view key) const {
    return slots_[Probe(key, std::hash<std::string_view>()(key))].key.data() != nullptr;
  }

 private:
  struct Slot {
    std::size_t hash = 0;
    std::string_view key;
  };

  std::size_t Probe(std::string_view key, std::size_t hash) const {
    std::size_t at = hash & (slots_.size() - 1);
    while (slots_[at].key.data() != nullptr && (slots_[at].hash != hash || slots_[at].key != key)) {
      at = (at + 1) & (slots_.size() - 1);
    }
    return at;
  }

  std::vector<Slot> slots_;
  std::pmr::monotonic_buffer_resource copies_;
};

}  // namespace upriver
