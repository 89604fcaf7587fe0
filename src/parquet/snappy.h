#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace upriver {

/// One block of Snappy's raw format. We decode it ourselves because a scan loses over 10% with either library
/// that we ship. With each in place of `Decompress`, `upriver read --format arrow` of the benchmark's sales
/// table took this much more processor time (user and system, the median of interleaved runs):
///
///                                   1M rows   10M rows
///   conda-forge's Snappy 1.2.2        +16%      +38%     It makes two calls for each copy.
///   the copy inside DuckDB 1.5.1      +38%       +7%     Most of that is loading DuckDB.
class SnappyBlock {
 public:
  /// How far past the end of the text `Decompress` may write.
  static constexpr std::size_t kSlackBytes = 32;

  /// Nothing if the bytes do not start with a size that they could hold. They must outlive the block.
  static std::optional<SnappyBlock> Of(std::span<const std::uint8_t> bytes);

  std::size_t size() const { return size_; }
  /// `out` has room for `size() + kSlackBytes`. False if the block is damaged.
  [[nodiscard]] bool Decompress(std::uint8_t* out) const;

 private:
  SnappyBlock(std::span<const std::uint8_t> elements, std::size_t size) : elements_(elements), size_(size) {}

  std::span<const std::uint8_t> elements_;
  std::size_t size_;
};

}  // namespace upriver
