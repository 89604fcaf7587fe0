#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace upriver {

/// An immutable set of row positions in one Parquet file. Cheap to copy.
class RowSet {
 public:
  RowSet();
  explicit RowSet(std::span<const std::int64_t> rows);
  /// The rows in [begin, end).
  static RowSet Range(std::int64_t begin, std::int64_t end);

  /// Reads the portable 64-bit Roaring format; nothing if the bytes are not that.
  static std::optional<RowSet> Deserialize(std::string_view bytes);
  std::string Serialize() const;

  std::int64_t size() const;
  bool empty() const { return size() == 0; }
  /// How many members lie in [begin, end), and which.
  std::int64_t CountIn(std::int64_t begin, std::int64_t end) const;
  std::vector<std::int64_t> RowsIn(std::int64_t begin, std::int64_t end) const;

  RowSet Union(const RowSet& other) const;
  RowSet Without(const RowSet& other) const;

 private:
  explicit RowSet(void* bitmap);

  std::shared_ptr<const void> bitmap_;
};

}  // namespace upriver
