#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "protocol/value.h"

// The bytes of `RowCodec`. A cell is kNull, or kPresent and then:
//   a number, date or time   big-endian, with its bits arranged to sort
//   a string or binary       its bytes, each of 0 and 1 as kEscape and one more than itself, then kEnd
//   a struct or variant      the cells of its fields
//   an array or map          the cells of its elements or entries, then kEnd
// They are never stored.

namespace upriver::cell_format {

constexpr char kEnd = 0;
constexpr char kEscape = 1;
constexpr char kNull = 1;
constexpr char kPresent = 2;

static_assert(std::endian::native == std::endian::little);

template <typename T>
using Bits = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t,
                                          std::conditional_t<sizeof(T) == 8, std::uint64_t, __uint128_t>>>>;

template <typename T>
constexpr Bits<T> kSignBit = Bits<T>{1} << (8 * sizeof(T) - 1);

template <typename U>
U Reversed(U bits) {
  if constexpr (sizeof(U) == 2) return __builtin_bswap16(bits);
  if constexpr (sizeof(U) == 4) return __builtin_bswap32(bits);
  if constexpr (sizeof(U) == 8) return __builtin_bswap64(bits);
  if constexpr (sizeof(U) == 16) return U{__builtin_bswap64(bits)} << 64 | __builtin_bswap64(bits >> 64);
  return bits;
}

template <typename T>
void Put(T value, char* out) {
  Bits<T> flip = kSignBit<T>;
  if constexpr (std::floating_point<T>) {
    if (__builtin_isnan(value)) value = std::numeric_limits<T>::quiet_NaN();
    if (__builtin_signbit(value)) flip = ~Bits<T>{0};
  }
  const auto bits = Reversed<Bits<T>>(std::bit_cast<Bits<T>>(value) ^ flip);
  std::memcpy(out, &bits, sizeof bits);
}

template <typename T>
T Get(const char* in) {
  Bits<T> bits;
  std::memcpy(&bits, in, sizeof bits);
  bits = Reversed(bits);
  const bool is_negative_float = std::floating_point<T> && (bits & kSignBit<T>) == 0;
  return std::bit_cast<T>(static_cast<Bits<T>>(is_negative_float ? ~bits : bits ^ kSignBit<T>));
}

/// If values of this kind have a fixed width, calls `visit` with a zero of their C++ type and gives true.
template <typename Visit>
bool VisitFixed(Type::Kind kind, const Visit& visit) {
  switch (kind) {
    case Type::kBoolean:
    case Type::kByte:
      return visit(std::int8_t{}), true;
    case Type::kShort:
      return visit(std::int16_t{}), true;
    case Type::kInteger:
    case Type::kDate:
      return visit(std::int32_t{}), true;
    case Type::kLong:
    case Type::kTimestamp:
    case Type::kTimestampNtz:
      return visit(std::int64_t{}), true;
    case Type::kFloat:
      return visit(float{}), true;
    case Type::kDouble:
      return visit(double{}), true;
    case Type::kDecimal:
      return visit(Int128{}), true;
    default:
      return false;
  }
}

}  // namespace upriver::cell_format
