#include "engine/decimal_functions.h"

#include <arrow/util/basic_decimal.h>

#include <array>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "dialect/engine_functions.h"
#include "engine/scalar_functions.h"
#include "engine/vectors.h"
#include "protocol/value.h"

namespace upriver {
namespace {

using duck::Api;
using Magnitude = unsigned __int128;
using Wide = arrow::BasicDecimal256;

constexpr int kMostDigits = 38;
constexpr auto kPowersOfTen = [] {
  std::array<Magnitude, kMostDigits + 1> powers{1};
  for (int i = 1; i <= kMostDigits; ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();
/// Stands for any result that no decimal holds.
constexpr Magnitude kTooLarge = kPowersOfTen[kMostDigits];

Wide Widened(Magnitude value) {
  return {Wide::LittleEndianArray,
          {static_cast<std::uint64_t>(value), static_cast<std::uint64_t>(value >> 64), 0, 0}};
}

Magnitude RoundedHalfUp(Magnitude dividend, Magnitude divisor) {
  const Magnitude quotient = dividend / divisor;
  const Magnitude remainder = dividend - quotient * divisor;
  return quotient + (remainder >= divisor - remainder ? 1 : 0);
}

Magnitude RoundedHalfUp(const Wide& dividend, const Wide& divisor) {
  const Wide quotient = (dividend + (Wide(divisor) >>= 1)) / divisor;
  if (quotient >= Widened(kTooLarge)) return kTooLarge;
  return Magnitude{quotient.little_endian_array()[1]} << 64 | quotient.little_endian_array()[0];
}

/// `left * right / 10^dropped`.
Magnitude ProductOf(Magnitude left, Magnitude right, int dropped) {
  Magnitude product = 0;
  if (dropped > kMostDigits || __builtin_mul_overflow(left, right, &product))
    return RoundedHalfUp(Widened(left) * Widened(right), Wide::GetScaleMultiplier(dropped));
  return dropped == 0 ? product : RoundedHalfUp(product, kPowersOfTen[dropped]);
}

/// `left * 10^added / right`.
Magnitude QuotientOf(Magnitude left, Magnitude right, int added) {
  Magnitude dividend = 0;
  if (added <= kMostDigits && !__builtin_mul_overflow(left, kPowersOfTen[added], &dividend))
    return RoundedHalfUp(dividend, right);
  if (Widened(left) >= Wide::GetScaleMultiplier(2 * kMostDigits - added)) return kTooLarge;
  return RoundedHalfUp(Widened(left) * Wide::GetScaleMultiplier(added), Widened(right));
}

/// A flat vector of integers or decimals.
class ExactNumbers {
 public:
  explicit ExactNumbers(duck::Vector* vector)
      : values_(Api().vector_get_data(vector)), validity_(Api().vector_get_validity(vector)) {
    const duck::Owned<duck::LogicalType> type(Api().vector_get_column_type(vector));
    stored_ = Api().get_type_id(type.get());
    if (stored_ != duck::TypeId::kDecimal) return;
    stored_ = Api().decimal_internal_type(type.get());
    scale_ = Api().decimal_scale(type.get());
  }

  int scale() const { return scale_; }
  bool IsNull(duck::Index row) const {
    return validity_ != nullptr && (validity_[row / 64] >> (row % 64) & 1) == 0;
  }

  Int128 Get(duck::Index row) const {
    return At(row, []<typename T>(T value, void* place) -> Int128 {
      std::memcpy(&value, place, sizeof value);
      return value;
    });
  }

  void Set(duck::Index row, Int128 value) {
    // Both are little-endian, so a narrower number is the start of a wider one.
    At(row, [value]<typename T>(T, void* place) { std::memcpy(place, &value, sizeof(T)); });
  }

 private:
  /// Gives `use` a zero of the stored type, and the row's place.
  template <typename Use>
  std::invoke_result_t<Use, Int128, void*> At(duck::Index row, const Use& use) const {
    const auto as = [&](auto zero) { return use(zero, static_cast<char*>(values_) + row * sizeof zero); };
    switch (stored_) {
      case duck::TypeId::kTinyint:
        return as(std::int8_t{});
      case duck::TypeId::kSmallint:
        return as(std::int16_t{});
      case duck::TypeId::kInteger:
        return as(std::int32_t{});
      case duck::TypeId::kBigint:
        return as(std::int64_t{});
      case duck::TypeId::kHugeint:
        return as(Int128{});
      default:
        throw Error(ErrorCode::kInternal, "decimal arithmetic was given a value that is no exact number");
    }
  }

  void* values_;
  const std::uint64_t* validity_;
  duck::TypeId stored_;
  int scale_ = 0;
};

void ComputeDecimals(bool divides, const Type& type, duck::Chunk* input, duck::Vector* output) {
  const ExactNumbers left(Api().data_chunk_get_vector(input, 0));
  const ExactNumbers right(Api().data_chunk_get_vector(input, 1));
  const int shift =
      divides ? type.scale - left.scale() + right.scale() : left.scale() + right.scale() - type.scale;
  if (shift < 0) throw Error(ErrorCode::kInternal, "decimal arithmetic was given values of the wrong scale");
  ExactNumbers results(output);
  const auto magnitude = [](Int128 value) {
    return value < 0 ? -static_cast<Magnitude>(value) : static_cast<Magnitude>(value);
  };
  for (duck::Index row = 0, rows = Api().data_chunk_get_size(input); row < rows; ++row) {
    if (left.IsNull(row) || right.IsNull(row) || (divides && right.Get(row) == 0)) {
      Api().vector_ensure_validity_writable(output);
      Api().validity_set_row_validity(Api().vector_get_validity(output), row, false);
      continue;
    }
    const Int128 a = left.Get(row);
    const Int128 b = right.Get(row);
    const Magnitude size = divides ? QuotientOf(magnitude(a), magnitude(b), shift)
                                   : ProductOf(magnitude(a), magnitude(b), shift);
    if (size >= kPowersOfTen[type.precision]) {
      throw Error(ErrorCode::kSql,
                  Format("Overflow in {}: the result is out of range for DECIMAL({},{})",
                         divides ? "division" : "multiplication", type.precision, type.scale),
                  "CAST one of the values to DOUBLE");
    }
    results.Set(row, static_cast<Int128>((a < 0) != (b < 0) ? -size : size));
  }
}

/// The type in text that starts like `20_4(`.
std::optional<Type> ResultTypeAt(std::string_view text) {
  constexpr std::size_t kLongest = 6;
  const auto numbers = Split(text.substr(0, std::min(text.find('('), kLongest)), '_');
  if (numbers.size() != 2) return std::nullopt;
  const std::int64_t precision = ParseInt(numbers[0]).value_or(0);
  const std::int64_t scale = ParseInt(numbers[1]).value_or(-1);
  if (precision < 1 || precision > kMostDigits || scale < 0 || scale > precision) return std::nullopt;
  return Type{Type::kDecimal, static_cast<int>(precision), static_cast<int>(scale)};
}

}  // namespace

void RegisterDecimalFunctions(duck::Connection* connection, std::string_view query,
                              std::set<std::string>& registered) {
  for (const bool divides : {false, true}) {
    const std::string_view prefix = divides ? kQuotientFunctions : kProductFunctions;
    for (auto at = query.find(prefix); at != std::string_view::npos; at = query.find(prefix, at + 1)) {
      const std::optional<Type> type = ResultTypeAt(query.substr(at + prefix.size()));
      if (!type) continue;
      const std::string name = Format("{}{}_{}", prefix, type->precision, type->scale);
      if (registered.contains(name)) continue;
      RegisterVectorFunction(connection, name.c_str(), {duck::TypeId::kAny, duck::TypeId::kAny},
                             ToLogicalType(*type).get(),
                             [divides, type = *type](duck::Chunk* input, duck::Vector* output) {
                               ComputeDecimals(divides, type, input, output);
                             });
      registered.insert(name);
    }
  }
}

}  // namespace upriver
