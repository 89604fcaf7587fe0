#include "base/value_text.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/base64.h>
#include <arrow/util/decimal.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/status.h"
#include "base/text.h"

namespace upriver {
namespace {

using arrow::Type;

template <typename T>
T ValueAt(const arrow::Array& array, std::int64_t row) {
  return array.data()->GetValues<T>(1)[row];
}

template <typename T>
void AppendNumber(std::string& out, T value) {
  std::array<char, 32> buffer{};
  out.append(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr);
}

template <typename T>
void AppendFloat(std::string& out, T value) {
  if (std::isnan(value)) {
    out += "NaN";
  } else if (std::isinf(value)) {
    out += value < 0 ? "-Infinity" : "Infinity";
  } else {
    // Plain digits over the range that people read as amounts, and always a sign of being a float.
    const bool plain = value == 0 || (std::abs(value) >= T(1e-5) && std::abs(value) < T(1e16));
    std::array<char, 48> buffer{};
    const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    const std::string_view text(buffer.data(),
                                std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
    out += text;
    if (plain && text.find('.') == std::string_view::npos) out += ".0";
  }
}

void AppendDecimal(std::string& out, const arrow::Array& array, std::int64_t row) {
  const auto scale = static_cast<std::size_t>(static_cast<const arrow::DecimalType&>(*array.type()).scale());
  std::string digits =
      arrow::Decimal128(static_cast<const arrow::Decimal128Array&>(array).GetValue(row)).ToIntegerString();
  if (digits.starts_with('-')) {
    out += '-';
    digits.erase(0, 1);
  }
  if (digits.size() <= scale) digits.insert(0, scale + 1 - digits.size(), '0');
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  out += digits;
}

void AppendTimestamp(std::string& out, const arrow::Array& array, std::int64_t row, const Zone& zone) {
  const auto& type = static_cast<const arrow::TimestampType&>(*array.type());
  auto micros = ValueAt<std::int64_t>(array, row);
  if (type.unit() == arrow::TimeUnit::NANO) micros = FloorDivide(micros, 1000);
  if (type.unit() == arrow::TimeUnit::MILLI) micros *= 1000;
  if (type.unit() == arrow::TimeUnit::SECOND) micros *= kMicrosPerSecond;
  out += FormatTimestamp(micros, type.timezone().empty() ? nullptr : &zone);
}

void AppendInterval(std::string& out, const arrow::Array& array, std::int64_t row) {
  const auto value = static_cast<const arrow::MonthDayNanoIntervalArray&>(array).GetValue(row);
  std::vector<std::string> parts;
  if (value.months != 0) parts.push_back(Plural(value.months, "month"));
  if (value.days != 0) parts.push_back(Plural(value.days, "day"));
  if (value.nanoseconds != 0 || parts.empty()) {
    parts.push_back(Format("{} seconds", static_cast<double>(value.nanoseconds) / 1e9));
  }
  out += Join(parts, " ");
}

bool IsBareInJson(const arrow::Array& array, std::int64_t row) {
  const Type::type id = array.type_id();
  if (id == Type::FLOAT) return std::isfinite(ValueAt<float>(array, row));
  if (id == Type::DOUBLE) return std::isfinite(ValueAt<double>(array, row));
  return id == Type::BOOL || arrow::is_integer(id) || arrow::is_decimal(id);
}

template <typename List>
void AppendList(std::string& out, const List& list, std::int64_t row, const Zone& zone,
                NullFields null_fields) {
  out += '[';
  for (std::int64_t i = 0; i < list.value_length(row); ++i) {
    if (i > 0) out += ',';
    AppendJson(out, *list.values(), list.value_offset(row) + i, zone, null_fields);
  }
  out += ']';
}

void AppendMap(std::string& out, const arrow::MapArray& map, std::int64_t row, const Zone& zone,
               NullFields null_fields) {
  const auto& entries = static_cast<const arrow::StructArray&>(*map.values());
  out += '{';
  for (std::int64_t i = map.value_offset(row); i < map.value_offset(row + 1); ++i) {
    if (i > map.value_offset(row)) out += ',';
    AppendJsonString(out, ValueText(*entries.field(0), i, zone));
    out += ':';
    AppendJson(out, *entries.field(1), i, zone, null_fields);
  }
  out += '}';
}

void AppendStruct(std::string& out, const arrow::StructArray& array, std::int64_t row, const Zone& zone,
                  NullFields null_fields) {
  out += '{';
  const std::size_t start = out.size();
  for (int i = 0; i < array.num_fields(); ++i) {
    const arrow::Array& field = *array.field(i);
    if (null_fields == NullFields::kOmit && field.IsNull(row)) continue;
    if (out.size() > start) out += ',';
    AppendJsonString(out, array.type()->field(i)->name());
    out += ':';
    AppendJson(out, field, row, zone, null_fields);
  }
  out += '}';
}

}  // namespace

void AppendText(std::string& out, const arrow::Array& array, std::int64_t row, const Zone& zone) {
  if (array.IsNull(row) || arrow::is_nested(array.type_id())) return AppendJson(out, array, row, zone);
  switch (array.type_id()) {
    case Type::BOOL:
      out += static_cast<const arrow::BooleanArray&>(array).Value(row) ? "true" : "false";
      return;
    case Type::INT8:
      return AppendNumber(out, ValueAt<std::int8_t>(array, row));
    case Type::INT16:
      return AppendNumber(out, ValueAt<std::int16_t>(array, row));
    case Type::INT32:
      return AppendNumber(out, ValueAt<std::int32_t>(array, row));
    case Type::INT64:
      return AppendNumber(out, ValueAt<std::int64_t>(array, row));
    case Type::FLOAT:
      return AppendFloat(out, ValueAt<float>(array, row));
    case Type::DOUBLE:
      return AppendFloat(out, ValueAt<double>(array, row));
    case Type::DECIMAL128:
      return AppendDecimal(out, array, row);
    case Type::STRING:
      out += static_cast<const arrow::StringArray&>(array).GetView(row);
      return;
    case Type::BINARY:
      out += arrow::util::base64_encode(static_cast<const arrow::BinaryArray&>(array).GetView(row));
      return;
    case Type::DATE32:
      out += FormatDate(ValueAt<std::int32_t>(array, row));
      return;
    case Type::TIMESTAMP:
      return AppendTimestamp(out, array, row, zone);
    case Type::INTERVAL_MONTH_DAY_NANO:
      return AppendInterval(out, array, row);
    case Type::DICTIONARY: {
      const auto& encoded = static_cast<const arrow::DictionaryArray&>(array);
      return AppendText(out, *encoded.dictionary(), encoded.GetValueIndex(row), zone);
    }
    default:
      out += Unwrap(array.GetScalar(row))->ToString();
  }
}

std::string ValueText(const arrow::Array& array, std::int64_t row, const Zone& zone) {
  std::string out;
  AppendText(out, array, row, zone);
  return out;
}

void AppendJson(std::string& out, const arrow::Array& array, std::int64_t row, const Zone& zone,
                NullFields null_fields) {
  if (array.IsNull(row)) {
    out += "null";
    return;
  }
  switch (array.type_id()) {
    case Type::STRING:
      return AppendJsonString(out, static_cast<const arrow::StringArray&>(array).GetView(row));
    case Type::STRUCT:
      return AppendStruct(out, static_cast<const arrow::StructArray&>(array), row, zone, null_fields);
    case Type::MAP:
      return AppendMap(out, static_cast<const arrow::MapArray&>(array), row, zone, null_fields);
    case Type::LIST:
      return AppendList(out, static_cast<const arrow::ListArray&>(array), row, zone, null_fields);
    case Type::LARGE_LIST:
      return AppendList(out, static_cast<const arrow::LargeListArray&>(array), row, zone, null_fields);
    case Type::FIXED_SIZE_LIST:
      return AppendList(out, static_cast<const arrow::FixedSizeListArray&>(array), row, zone, null_fields);
    default:
      if (IsBareInJson(array, row)) return AppendText(out, array, row, zone);
      AppendJsonString(out, arrow::is_nested(array.type_id()) ? Unwrap(array.GetScalar(row))->ToString()
                                                              : ValueText(array, row, zone));
  }
}

void AppendJsonString(std::string& out, std::string_view text) {
  const auto is_special = [](unsigned char c) { return c == '"' || c == '\\' || c < 0x20; };
  constexpr std::string_view kLongest = R"(\u0000)";
  std::size_t room = text.size() + 2;
  for (const unsigned char c : text) room += is_special(c) ? kLongest.size() : 0;
  std::size_t at = out.size();
  out.resize(at + room);
  char* const bytes = out.data();
  bytes[at++] = '"';
  for (const char c : text) {
    if (!is_special(c)) {
      bytes[at++] = c;
    } else if (c == '"' || c == '\\' || c == '\n') {
      bytes[at++] = '\\';
      bytes[at++] = c == '\n' ? 'n' : c;
    } else {
      at += Format("\\u{:04x}", static_cast<int>(c)).copy(bytes + at, kLongest.size());
    }
  }
  bytes[at++] = '"';
  out.resize(at);
}

std::string JsonString(std::string_view text) {
  std::string out;
  AppendJsonString(out, text);
  return out;
}

}  // namespace upriver
