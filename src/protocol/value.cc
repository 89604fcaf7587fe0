#include "protocol/value.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/util/decimal.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/status.h"
#include "base/text.h"
#include "base/value_text.h"
#include "protocol/arrow_types.h"
#include "protocol/carried_types.h"

namespace upriver {
namespace {

std::optional<Value> ParseDecimal(std::string_view text, int precision, int scale) {
  constexpr std::size_t kLongestText = 76;
  arrow::Decimal256 value;
  std::int32_t written_precision = 0;
  std::int32_t written_scale = 0;
  if (text.size() > kLongestText ||
      !arrow::Decimal256::FromString(text, &value, &written_precision, &written_scale).ok() ||
      std::abs(std::int64_t{written_scale} - scale) > 38 || written_precision > 76) {
    return std::nullopt;
  }
  const auto scaled = value.Rescale(written_scale, scale);
  if (!scaled.ok() || !scaled->FitsInPrecision(precision)) return std::nullopt;
  const auto words = scaled->little_endian_array();
  return static_cast<Int128>(static_cast<unsigned __int128>(words[1]) << 64 | words[0]);
}

std::optional<Value> ParseInteger(std::string_view text, Type::Kind kind) {
  const auto small = ParseInt(text);
  // Some writers spell a whole number as "2021.0".
  const auto value = small ? std::optional<Value>(Int128{*small}) : ParseDecimal(text, 19, 0);
  const Int128 bound = Int128{1} << ((8 << (kind - Type::kByte)) - 1);
  return value && std::get<Int128>(*value) >= -bound && std::get<Int128>(*value) < bound ? value
                                                                                         : std::nullopt;
}

std::optional<Value> ParseBoolean(const std::string& text) {
  if (text == "true" || text == "t" || text == "yes" || text == "y" || text == "1") return Int128{1};
  if (text == "false" || text == "f" || text == "no" || text == "n" || text == "0") return Int128{0};
  return std::nullopt;
}

template <typename T>
std::optional<Value> ParseFloat(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional<Value>(double{value}) : std::nullopt;
}

std::shared_ptr<arrow::Scalar> ToScalar(const Value& value, const Type& type) {
  const auto target = ToArrow(type);
  if (const auto* text = std::get_if<std::string>(&value)) {
    return Unwrap(arrow::MakeScalar(target, arrow::Buffer::FromString(*text)));
  }
  if (const auto* real = std::get_if<double>(&value)) return Unwrap(arrow::MakeScalar(target, *real));
  const Int128 number = std::get<Int128>(value);
  if (type.kind != Type::kDecimal)
    return Unwrap(arrow::MakeScalar(target, static_cast<std::int64_t>(number)));
  const arrow::Decimal128 decimal(static_cast<std::int64_t>(number >> 64),
                                  static_cast<std::uint64_t>(number));
  return std::make_shared<arrow::Decimal128Scalar>(decimal, target);
}

}  // namespace

int Compare(const Value& a, const Value& b) {
  const auto* x = std::get_if<double>(&a);
  const auto* y = std::get_if<double>(&b);
  if (x != nullptr && y != nullptr && (std::isnan(*x) || std::isnan(*y)))
    return int{std::isnan(*x)} - int{std::isnan(*y)};
  return a < b ? -1 : int{b < a};
}

std::optional<Value> ParseValue(std::string_view text, const Type& type, const Zone& zone) {
  if (type.kind == Type::kString || type.kind == Type::kBinary) return std::string(text);
  text = Trim(text);
  if (type.is_integer()) return ParseInteger(text, type.kind);
  switch (type.kind) {
    case Type::kBoolean:
      return ParseBoolean(Lower(text));
    case Type::kFloat:
      return ParseFloat<float>(text);
    case Type::kDouble:
      return ParseFloat<double>(text);
    case Type::kDecimal:
      return ParseDecimal(text, type.precision, type.scale);
    case Type::kDate:
    case Type::kTimestamp:
    case Type::kTimestampNtz: {
      const auto micros = type.kind == Type::kTimestamp ? ParseTimestamp(text, zone) : ParseLocalTime(text);
      if (!micros) return std::nullopt;
      return Int128{type.kind == Type::kDate ? FloorDivide(*micros, kMicrosPerDay) : *micros};
    }
    default:
      return std::nullopt;
  }
}

std::optional<Value> ParsePartitionValue(std::optional<std::string_view> text, const Field& field,
                                         const Context& context) {
  if (!text || text->empty() || field.type.kind == Type::kVoid) return std::nullopt;
  // Finding the host's zone takes time, so it is asked for only where it matters.
  const bool is_instant =
      field.type.kind == Type::kTimestamp || CarriedBy(field.type) == Carried::kNanoseconds;
  const Zone zone = is_instant && !text->ends_with('Z') ? context.zone() : Zone();
  if (field.type.is_integer() && IsCarried(field.type)) {
    if (const auto count = ParseCarriedValue(*text, field.type, zone)) return Int128{*count};
  } else if (auto value = ParseValue(*text, field.type, zone)) {
    return value;
  }
  if (*text == kHiveNull) return std::nullopt;
  throw Error(ErrorCode::kCorrupt,
              Format("the log gives '{}' as a value of the partition column '{}', which is a {}", *text,
                     field.name, TypeName(field.type)));
}

std::optional<std::string> PartitionValueText(const arrow::Array& array, std::int64_t row,
                                              const Field& field) {
  if (array.IsNull(row)) return std::nullopt;
  const Type::Kind kind = field.type.kind;
  if (kind == Type::kString || kind == Type::kBinary) {
    const std::string_view bytes = static_cast<const arrow::BinaryArray&>(array).GetView(row);
    arrow::util::InitializeUTF8();
    if (!arrow::util::ValidateUTF8(bytes)) {
      throw Error(
          ErrorCode::kInvalidArgument,
          Format("a value of the partition column '{}' is not UTF-8, so the log cannot hold it", field.name),
          "partition by a text form of the column, such as its hex");
    }
    return bytes.empty() ? std::nullopt : std::optional<std::string>(bytes);
  }
  if (IsCarried(field.type)) {
    const arrow::ArrayData& data = *array.data();
    return CarriedValueText(
        kind == Type::kInteger ? data.GetValues<std::int32_t>(1)[row] : data.GetValues<std::int64_t>(1)[row],
        field.type);
  }
  std::string text = ValueText(array, row, Zone());
  if (kind == Type::kTimestamp || kind == Type::kTimestampNtz) {
    if (text.ends_with('Z')) text.pop_back();
    text.resize(text.find('.') + 7, '0');
    if (kind == Type::kTimestamp) return text + 'Z';
    text[text.find('T')] = ' ';
    if (text.ends_with(".000000")) text.resize(text.find('.'));
  }
  return text;
}

std::shared_ptr<arrow::Array> Repeat(const std::optional<Value>& value, const Type& type,
                                     std::int64_t length) {
  if (!value) return Unwrap(arrow::MakeArrayOfNull(ToArrow(type), length));
  return Unwrap(arrow::MakeArrayFromScalar(*ToScalar(*value, type), length));
}

}  // namespace upriver
