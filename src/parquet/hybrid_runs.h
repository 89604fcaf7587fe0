#pragma once

#include <cstdint>
#include <span>

namespace upriver {

/// Parquet's hybrid of repeated and bit-packed runs, which holds levels and dictionary indices. It throws a
/// `ParquetException` if the bytes are damaged or end too soon.
class HybridRuns {
 public:
  HybridRuns() = default;
  /// Numbers of `width` bits each. The bytes must outlive this.
  HybridRuns(std::span<const std::uint8_t> bytes, int width);

  void Read(std::uint32_t* out, std::int64_t count);
  /// Passes the next `count` numbers if they lie in one run that repeats a 1, and says whether it did.
  bool SkipOnes(std::int64_t count);
  /// For a width of 1. `words` must be all zero, with one word more than `count` bits need.
  void ReadBits(std::uint64_t* words, std::int64_t count);

 private:
  void StartRun();
  /// The next `count` numbers of a bit-packed run, which take at most 56 bits, and perhaps others above them.
  std::uint64_t TakePacked(std::int64_t count);

  std::span<const std::uint8_t> bytes_;
  int width_ = 0;
  std::size_t next_run_ = 0;  ///< In bytes.

  std::int64_t left_ = 0;  ///< Numbers of the current run.
  bool is_packed_ = false;
  std::uint32_t repeated_ = 0;
  std::size_t next_bit_ = 0;
};

}  // namespace upriver
