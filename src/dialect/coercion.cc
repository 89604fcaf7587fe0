#include <algorithm>
#include <array>

#include "dialect/expression.h"

// The rules are those of Spark's ANSI mode.

namespace upriver::dialect {
namespace {

bool IsExact(const Type& type) { return type.is_numeric() && !type.is_float(); }

Type CommonNumber(const Type& a, const Type& b) {
  if (a.is_float() || b.is_float()) return {a.kind == b.kind ? a.kind : Type::kDouble};
  if (a.is_integer() && b.is_integer()) return {std::max(a.kind, b.kind)};
  const Type x = AsDecimal(a);
  const Type y = AsDecimal(b);
  const int whole = std::max(x.precision - x.scale, y.precision - y.scale);
  const int scale = std::min(std::max(x.scale, y.scale), 38 - whole);
  return {Type::kDecimal, whole + scale, scale};
}

/// Spark pads literals and CHAR columns to one length before it compares them.
Exprs Padded(Exprs values, std::int64_t length) {
  const auto width = [](const Expr& value) -> std::int64_t {
    return value.literal
               ? std::ranges::count_if(*value.literal, [](char byte) { return (byte & 0xc0) != 0x80; })
               : value.padded_length;
  };
  const auto is_fixed = [](const Expr& value) {
    return value.literal || value.padded_length > 0 || value.kind() == Type::kVoid;
  };
  if (!std::ranges::all_of(values, is_fixed)) return values;
  for (const Expr& value : values) length = std::max(length, width(value));
  for (Expr& value : values) {
    if (width(value) < length) value.sql = Format("rpad({}, {}, ' ')", value.sql, length);
  }
  return values;
}

}  // namespace

Type AsDecimal(const Type& type) {
  constexpr std::array kDigits = {3, 5, 10, 20};
  return type.is_integer() ? Type{Type::kDecimal, kDigits.at(type.kind - Type::kByte)} : type;
}

Type BoundedDecimal(int precision, int scale) {
  if (precision <= 38) return {Type::kDecimal, precision, scale};
  return {Type::kDecimal, 38, std::max(38 - (precision - scale), std::min(scale, 6))};
}

Type CommonType(const Type& a, const Type& b) {
  if (a.kind == Type::kVoid) return b;
  if (b.kind == Type::kVoid) return a;
  if (a.is_numeric() && b.is_numeric()) return CommonNumber(a, b);
  if (IsInterval(a) && IsInterval(b)) return IntervalType(std::max(UnitOf(a), UnitOf(b)));
  if ((a.kind == Type::kVariant || b.kind == Type::kVariant) && DuckDbType(a) == DuckDbType(b)) return a;
  if (a.kind == b.kind && a.fields.size() == b.fields.size()) {
    Type common = a;
    for (std::size_t i = 0; i < a.fields.size(); ++i) {
      common.fields[i].type = CommonType(a.fields[i].type, b.fields[i].type);
    }
    return common;
  }
  if (IsTemporal(a) && IsTemporal(b)) {
    return {a.kind == Type::kTimestamp || b.kind == Type::kTimestamp ? Type::kTimestamp
                                                                     : Type::kTimestampNtz};
  }
  if (a.kind == Type::kString || b.kind == Type::kString) {
    const Type& other = a.kind == Type::kString ? b : a;
    if (other.is_numeric()) return {other.is_integer() ? Type::kLong : Type::kDouble};
    if (other.kind < Type::kVariant) return other;
  }
  throw Problem(Format("the types {} and {} do not go together", Spelling(a), Spelling(b)),
                "CAST one of them");
}

Type CommonType(const Exprs& values) {
  Type common;
  for (const Expr& value : values) common = CommonType(common, value.type);
  return common;
}

Exprs Unify(Exprs values, const Zone& zone) {
  const Type common = CommonType(values);
  for (Expr& value : values) value = Cast(value, common, &zone);
  return values;
}

Exprs Comparable(Exprs values, const Zone& zone) {
  const Type common = CommonType(values);
  if (common.kind == Type::kMap || common.kind == Type::kVariant) {
    throw Problem(Format("values of type {} cannot be compared", Spelling(common)));
  }
  const std::int64_t length = std::ranges::max_element(values, {}, &Expr::padded_length)->padded_length;
  if (length > 0 && common.kind == Type::kString) return Padded(std::move(values), length);
  const auto fits_float = [](const Expr& value) {
    const auto number = value.type.is_integer() && value.literal ? ParseInt(*value.literal) : std::nullopt;
    return value.kind() == Type::kFloat || (number && *number > -(1 << 24) && *number < (1 << 24));
  };
  if (std::ranges::all_of(values, fits_float)) return values;
  for (Expr& value : values) {
    if (!IsExact(common) || !IsExact(value.type)) value = Cast(value, common, &zone);
  }
  return values;
}

}  // namespace upriver::dialect
