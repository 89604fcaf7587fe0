#include "parquet/snappy.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace upriver {
namespace {

constexpr std::size_t kMove = 16;

/// Little-endian, as are the machines that we build for.
std::size_t SnappyNumber(const std::uint8_t* at, std::size_t bytes) {
  std::uint32_t number = 0;
  std::memcpy(&number, at, bytes);
  return number;
}

/// Repeats the text that starts `offset` bytes back, in moves that may run past `length`.
void RepeatText(std::uint8_t* to, std::size_t offset, std::size_t length) {
  const auto in_moves_of = [&](std::size_t bytes) {
    std::size_t done = 0;
    do {
      std::memcpy(to + done, to + done - offset, bytes);
      done += bytes;
    } while (done < length);
  };
  if (offset >= kMove) {
    // No copy is longer than four moves, and few are longer than two.
    const auto move = [&](std::size_t at) { std::memcpy(to + at, to + at - offset, kMove); };
    move(0);
    move(kMove);
    if (length <= 2 * kMove) return;
    move(2 * kMove);
    return move(3 * kMove);
  }
  if (offset >= 8) return in_moves_of(8);
  if (offset >= 4) return in_moves_of(4);
  in_moves_of(1);
}

}  // namespace

std::optional<SnappyBlock> SnappyBlock::Of(std::span<const std::uint8_t> bytes) {
  constexpr std::size_t kMostGrowth = 22;  // Three bytes can stand for 64.
  std::size_t size = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 5); ++i) {
    size |= std::size_t{bytes[i] & 0x7FU} << (7 * i);
    if (bytes[i] >= 0x80) continue;
    if (size > bytes.size() * kMostGrowth) break;
    return SnappyBlock(bytes.subspan(i + 1), size);
  }
  return std::nullopt;
}

bool SnappyBlock::Decompress(std::uint8_t* out) const {
  const std::uint8_t* in = elements_.data();
  const std::uint8_t* const in_end = in + elements_.size();
  const std::size_t size = size_;
  std::size_t done = 0;
  const auto left = [&] { return static_cast<std::size_t>(in_end - in); };
  while (in != in_end) {
    // The low two bits of an element's first byte say what it is: literal bytes, or one of three kinds of
    // copy.
    const std::size_t tag = *in++;
    std::size_t length = (tag >> 2) + 1;
    if ((tag & 3) == 0) {
      if (length <= kMove && left() >= kMove && length <= size - done) {
        std::memcpy(out + done, in, kMove);
      } else {
        const std::size_t length_bytes = length > 60 ? length - 60 : 0;
        if (left() < length_bytes) return false;
        if (length_bytes > 0) length = SnappyNumber(in, length_bytes) + 1;
        in += length_bytes;
        if (length > left() || length > size - done) return false;
        std::memcpy(out + done, in, length);
      }
      in += length;
    } else {
      // Zero, which is no offset, if the block ends first.
      const auto take = [&](std::size_t bytes) {
        return left() < bytes ? 0 : SnappyNumber(std::exchange(in, in + bytes), bytes);
      };
      std::size_t offset = 0;
      if ((tag & 3) != 1) {
        offset = (tag & 3) == 2 ? take(2) : take(4);
      } else if (left() > 0) {
        offset = (tag >> 5) << 8 | take(1);
        length = ((tag >> 2) & 7) + 4;
      }
      if (offset - 1 >= done || length > size - done) return false;
      RepeatText(out + done, offset, length);
    }
    done += length;
  }
  return done == size;
}

}  // namespace upriver
