#include "parquet/hybrid_runs.h"

#include <parquet/exception.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace upriver {
namespace {

constexpr int kWidestNumber = 32;

constexpr std::uint64_t LowBits(std::int64_t count) { return (std::uint64_t{1} << count) - 1; }

/// Eight numbers take `Width` bytes. This reads up to eight bytes past the last group.
template <int Width>
void UnpackGroups(const std::uint8_t* in, std::uint32_t* out, std::int64_t groups) {
  for (; groups > 0; --groups, in += Width, out += 8) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      std::uint64_t word = 0;
      std::memcpy(&word, in + i * Width / 8, sizeof word);
      out[i] = word >> (i * Width % 8) & LowBits(Width);
    }
  }
}

constexpr auto kUnpackGroups = []<int... Widths>(std::integer_sequence<int, Widths...>) {
  return std::array{UnpackGroups<Widths>...};
}(std::make_integer_sequence<int, kWidestNumber + 1>());

[[noreturn]] void ThrowDamagedRuns() {
  throw parquet::ParquetException("a page's levels or dictionary indices are damaged");
}

}  // namespace

HybridRuns::HybridRuns(std::span<const std::uint8_t> bytes, int width) : bytes_(bytes), width_(width) {
  if (width > kWidestNumber) ThrowDamagedRuns();
}

inline void HybridRuns::StartRun() {
  std::uint64_t header = 0;
  for (int shift = 0;; shift += 7) {
    if (next_run_ >= bytes_.size() || shift > 28) ThrowDamagedRuns();
    const std::uint64_t byte = bytes_[next_run_++];
    header |= (byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  const std::size_t length = header >> 1;
  const std::size_t room = bytes_.size() - next_run_;
  next_bit_ = next_run_ * 8;
  is_packed_ = (header & 1) != 0;
  if (is_packed_) {
    // Some writers leave out the padding of the last run.
    left_ = static_cast<std::int64_t>(length * width_ <= room ? length * 8 : room * 8 / width_);
    next_run_ += length * width_;
  } else {
    const std::size_t value_bytes = (width_ + 7) / 8;
    if (value_bytes > room) ThrowDamagedRuns();
    left_ = static_cast<std::int64_t>(length);
    repeated_ = TakePacked(0) & LowBits(8 * static_cast<std::int64_t>(value_bytes));
    next_run_ += value_bytes;
  }
  if (left_ == 0) ThrowDamagedRuns();
}

inline std::uint64_t HybridRuns::TakePacked(std::int64_t count) {
  const std::size_t bit = std::exchange(next_bit_, next_bit_ + count * width_);
  const std::span rest = bytes_.subspan(bit / 8);
  std::uint64_t word = 0;
  if (rest.size() >= sizeof word) {
    std::memcpy(&word, rest.data(), sizeof word);
  } else {
    std::memcpy(&word, rest.data(), rest.size());
  }
  return word >> (bit % 8);
}

void HybridRuns::Read(std::uint32_t* out, std::int64_t count) {
  while (count > 0) {
    if (left_ == 0) StartRun();
    std::int64_t taken = std::min(left_, count);
    if (!is_packed_) {
      std::fill_n(out, taken, repeated_);
    } else if (taken >= 8 && next_bit_ % 8 == 0 && next_bit_ / 8 + taken / 8 * width_ + 8 <= bytes_.size()) {
      taken -= taken % 8;
      kUnpackGroups[width_](bytes_.data() + next_bit_ / 8, out, taken / 8);
      next_bit_ += taken * width_;
    } else {
      taken = 1;
      *out = TakePacked(1) & LowBits(width_);
    }
    out += taken;
    count -= taken;
    left_ -= taken;
  }
}

bool HybridRuns::SkipOnes(std::int64_t count) {
  if (left_ == 0) StartRun();
  if (is_packed_ || repeated_ != 1 || left_ < count) return false;
  left_ -= count;
  return true;
}

void HybridRuns::ReadBits(std::uint64_t* words, std::int64_t count) {
  for (std::int64_t at = 0; at < count;) {
    if (left_ == 0) StartRun();
    if (!is_packed_ && repeated_ > 1) ThrowDamagedRuns();
    const std::int64_t taken = std::min({left_, count - at, std::int64_t{56}});
    const std::uint64_t bits = (is_packed_ ? TakePacked(taken) : -std::uint64_t{repeated_}) & LowBits(taken);
    words[at / 64] |= bits << (at % 64);
    words[at / 64 + 1] |= bits >> 1 >> (63 - at % 64);
    at += taken;
    left_ -= taken;
  }
}

}  // namespace upriver
