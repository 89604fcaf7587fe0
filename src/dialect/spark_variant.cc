#include "dialect/spark_variant.h"

#include <arrow/util/base64.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "dialect/expression.h"
#include "dialect/spark_json.h"
#include "protocol/column_path.h"
#include "protocol/variant_text.h"

namespace upriver::dialect {
namespace {

using variant::View;

Int128 SignExtended(std::string_view bytes) {
  Int128 number = (bytes.back() & 0x80) != 0 ? -1 : 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

/// Without an exponent, and without zeros at the end of its fraction.
std::string PlainDecimal(const View& value) {
  const std::size_t scale = static_cast<unsigned char>(value.payload()[0]);
  const Int128 unscaled = SignExtended(value.payload().substr(1));
  std::string text;
  for (Int128 rest = unscaled; rest != 0 || text.size() <= scale; rest /= 10)
    text += static_cast<char>('0' + std::abs(static_cast<int>(rest % 10)));
  if (unscaled < 0) text += '-';
  text.insert(scale, ".");
  text.erase(0, text.find_first_not_of('0'));
  if (text.starts_with('.')) text.erase(0, 1);
  std::ranges::reverse(text);
  return text;
}

/// "2026-08-01 10:00:00.12", and with `with_offset` then "+02:00".
std::string ClockText(std::int64_t micros, const Zone* zone, bool with_offset) {
  std::string text = FormatTimestamp(micros, zone);
  const std::size_t point = text.find('.');
  const std::size_t end = std::min(text.find_first_of("Z+-", point), text.size());
  const std::string offset = text.substr(end) == "Z" ? "+00:00" : text.substr(end, 6);
  text.resize(text.find_last_not_of('0', end - 1) + 1);
  if (text.ends_with('.')) text.pop_back();
  std::ranges::replace(text, 'T', ' ');
  return with_offset ? text + offset : text;
}

std::string_view CheckedText(std::string_view text) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) variant::Damaged();
  return text;
}

void AppendCheckedString(std::string& out, std::string_view text) {
  AppendJsonQuoted(out, CheckedText(text));
}

void AppendSparkJson(std::string& out, const View& value, const Zone& zone) {
  switch (SparkKindOf(value)) {
    case Type::kStruct:
    case Type::kArray:
      return AppendVariantMembers(out, value, AppendCheckedString,
                                  [&](const View& member) { AppendSparkJson(out, member, zone); });
    case Type::kBinary:
      return AppendJsonQuoted(out, arrow::util::base64_encode(value.payload()));
    case Type::kTimestamp:
      return AppendJsonQuoted(out, ClockText(VariantInteger(value), &zone, true));
    case Type::kString:
    case Type::kDate:
    case Type::kTimestampNtz:
      return AppendJsonQuoted(out, VariantText(value, zone));
    case Type::kFloat:
    case Type::kDouble:
      if (!std::isfinite(VariantDouble(value))) return AppendJsonQuoted(out, VariantText(value, zone));
      [[fallthrough]];
    default:
      out += VariantText(value, zone);
  }
}

/// No type is a UUID, so a schema marks one as a string of this precision.
constexpr int kUuidMark = 1;

/// A type that holds the values of both, or else a variant.
Type MergedSchema(Type a, Type b) {
  if (a.kind == Type::kVoid) return b;
  if (b.kind == Type::kVoid) return a;
  if (a.kind == Type::kArray && b.kind == Type::kArray)
    return Type::Array(MergedSchema(std::move(a.fields[0].type), std::move(b.fields[0].type)));
  if (a.kind == Type::kStruct && b.kind == Type::kStruct) {
    for (Field& field : b.fields) {
      const auto place = std::ranges::lower_bound(a.fields, field.name, ComesFirstInJava, &Field::name);
      if (place != a.fields.end() && place->name == field.name) {
        place->type = MergedSchema(std::move(place->type), std::move(field.type));
      } else {
        a.fields.insert(place, std::move(field));
      }
    }
    return a;
  }
  if (a.kind == b.kind && a.precision == b.precision && a.scale == b.scale) return a;
  if (IsTemporal(a) && IsTemporal(b)) return CommonType(a, b);
  if (!a.is_numeric() || !b.is_numeric()) return {Type::kVariant};
  if (a.kind > b.kind) std::swap(a, b);
  if (b.is_float()) return b;
  if (a.is_float()) return {Type::kDouble};
  const Type common = CommonType(a, b);
  return common.scale < std::max(a.scale, b.scale) ? Type{Type::kDouble} : common;
}

Type SchemaOf(const View& value) {
  Type type{SparkKindOf(value)};
  if (value.kind() == variant::Kind::kUuid) type.precision = kUuidMark;
  if (type.kind == Type::kDecimal) {
    const std::vector<std::string> parts = Split(PlainDecimal(value), '.');
    type.scale = parts.size() > 1 ? static_cast<int>(parts[1].size()) : 0;
    const std::size_t whole = parts[0].size() - std::min(parts[0].find_first_not_of("-0"), parts[0].size());
    type.precision = std::max(static_cast<int>(whole) + type.scale, 1);
  } else if (type.kind == Type::kArray) {
    Type element;
    for (std::uint64_t i = 0; i < value.size(); ++i)
      element = MergedSchema(std::move(element), SchemaOf(value.At(i)));
    return Type::Array(std::move(element));
  } else if (type.kind == Type::kStruct) {
    for (std::uint64_t i = 0; i < value.size(); ++i)
      type.fields.push_back({std::string(CheckedText(value.Name(i))), SchemaOf(value.At(i))});
    std::ranges::sort(type.fields, ComesFirstInJava, &Field::name);
  }
  return type;
}

std::string SchemaText(const Type& type) {
  if (type.kind == Type::kArray) return Format("ARRAY<{}>", SchemaText(ElementOf(type)));
  if (type.kind == Type::kString && type.precision == kUuidMark) return "UUID";
  if (type.kind != Type::kStruct) return Upper(TypeName(type));
  std::vector<std::string> fields;
  fields.reserve(type.fields.size());
  for (const Field& field : type.fields)
    fields.push_back(Format("{}: {}", SparkName(field.name), SchemaText(field.type)));
  return Format("OBJECT<{}>", Join(fields));
}

}  // namespace

VariantPath::VariantPath(std::string_view text) {
  const auto refuse = [text] {
    return Problem(Format("'{}' is not a path in a variant", text),
                   "write one like $.items[0]['unit price']");
  };
  if (!text.starts_with('$')) throw refuse();
  for (std::string_view rest = text.substr(1); !rest.empty();) {
    if (rest.starts_with('.')) {
      const std::string_view name = rest.substr(1, rest.find_first_of(".[", 1) - 1);
      if (name.empty()) throw refuse();
      steps_.emplace_back(std::string(name));
      rest.remove_prefix(1 + name.size());
    } else if (rest.starts_with("['") || rest.starts_with("[\"")) {
      const std::size_t quote = rest.find(rest[1], 2);
      if (quote == std::string_view::npos || !rest.substr(quote + 1).starts_with(']')) throw refuse();
      steps_.emplace_back(std::string(rest.substr(2, quote - 2)));
      rest.remove_prefix(quote + 2);
    } else {
      const std::size_t end = rest.find_first_not_of("0123456789", 1);
      if (!rest.starts_with('[') || end == std::string_view::npos || rest[end] != ']') throw refuse();
      const auto index = ParseInt(rest.substr(1, end - 1));
      if (!index || *index > INT32_MAX) throw refuse();
      steps_.emplace_back(static_cast<std::uint64_t>(*index));
      rest.remove_prefix(end + 1);
    }
  }
}

std::optional<variant::View> VariantPath::Follow(variant::View value) const {
  for (const auto& step : steps_) {
    std::optional<View> next;
    if (const auto* name = std::get_if<std::string>(&step)) {
      next = value.Find(*name);
    } else if (const auto index = std::get<std::uint64_t>(step);
               value.kind() == variant::Kind::kArray && index < value.size()) {
      next = value.At(index);
    }
    if (!next) return std::nullopt;
    value = *next;
  }
  return value;
}

EncodedVariant Detached(const variant::View& value) {
  value.CheckWhole();
  VariantBuilder builder;
  builder.AddCopy(value);
  return builder.Finish();
}

Type::Kind SparkKindOf(const variant::View& value) {
  using enum variant::Kind;
  switch (value.kind()) {
    case kNull:
      return Type::kVoid;
    case kTrue:
    case kFalse:
      return Type::kBoolean;
    case kInt8:
    case kInt16:
    case kInt32:
    case kInt64:
      return Type::kLong;
    case kFloat:
      return Type::kFloat;
    case kDouble:
      return Type::kDouble;
    case kDecimal4:
    case kDecimal8:
    case kDecimal16:
      return Type::kDecimal;
    case kDate:
      return Type::kDate;
    case kTimestamp:
      return Type::kTimestamp;
    case kTimestampNtz:
      return Type::kTimestampNtz;
    case kBinary:
      return Type::kBinary;
    case kString:
    case kUuid:
      return Type::kString;
    case kObject:
      return Type::kStruct;
    case kArray:
      return Type::kArray;
    default:
      Unsupported("converting a time of day, or a timestamp in nanoseconds, inside a variant",
                  "select the variant as it is");
  }
}

std::int64_t VariantInteger(const variant::View& value) {
  return static_cast<std::int64_t>(SignExtended(value.payload()));
}

double VariantDouble(const variant::View& value) {
  const auto read = [&](auto number) -> double {
    std::memcpy(&number, value.payload().data(), sizeof number);
    return number;
  };
  return value.kind() == variant::Kind::kFloat ? read(float{}) : read(double{});
}

std::string VariantText(const variant::View& value, const Zone& zone) {
  switch (const Type::Kind kind = SparkKindOf(value)) {
    case Type::kVoid:
      return "null";
    case Type::kBoolean:
      return value.kind() == variant::Kind::kTrue ? "true" : "false";
    case Type::kLong:
      return std::to_string(VariantInteger(value));
    case Type::kFloat:
    case Type::kDouble:
      return JavaNumberText(VariantDouble(value), kind == Type::kFloat);
    case Type::kDecimal:
      return PlainDecimal(value);
    case Type::kDate:
      return FormatDate(VariantInteger(value));
    case Type::kTimestamp:
    case Type::kTimestampNtz:
      return ClockText(VariantInteger(value), kind == Type::kTimestamp ? &zone : nullptr, false);
    case Type::kString:
      if (value.kind() == variant::Kind::kUuid) return FormatUuid(value.payload());
      return std::string(CheckedText(value.payload()));
    default:
      return VariantJson(value, zone);
  }
}

std::string VariantJson(const variant::View& value, const Zone& zone) {
  value.CheckWhole();
  std::string json;
  AppendSparkJson(json, value, zone);
  return json;
}

std::string VariantSchema(const variant::View& value) {
  value.CheckWhole();
  return SchemaText(SchemaOf(value));
}

}  // namespace upriver::dialect
