#include "dialect/parameters.h"

namespace upriver::dialect {
namespace {

bool Accepts(Arg kind, const Type& type) {
  const bool is_untyped = type.kind == Type::kVoid || type.kind == Type::kString;
  switch (kind) {
    case Arg::kBoolean:
      return is_untyped || type.kind == Type::kBoolean;
    case Arg::kInt:
    case Arg::kBigint:
    case Arg::kDouble:
    case Arg::kNumber:
      return is_untyped || type.is_numeric();
    case Arg::kWholeNumber:
      return type.kind == Type::kVoid || type.is_integer();
    case Arg::kString:
      return !type.is_nested();
    case Arg::kBinary:
      return type.kind == Type::kBinary;
    case Arg::kBytes:
      return is_untyped || type.kind == Type::kBinary;
    case Arg::kDate:
    case Arg::kTimestamp:
    case Arg::kLocalTime:
      return is_untyped || IsTemporal(type);
    case Arg::kInterval:
      return IsInterval(type);
    case Arg::kArray:
      return type.kind == Type::kArray;
    case Arg::kMap:
      return type.kind == Type::kMap;
    case Arg::kVariant:
      return type.kind == Type::kVoid || type.kind == Type::kVariant;
    default:
      return true;
  }
}

Expr ConvertArgument(Arg kind, const Expr& value, const Zone& zone) {
  switch (kind) {
    case Arg::kBoolean:
      return Cast(value, Type::kBoolean, &zone);
    case Arg::kInt:
      return Cast(value, Type::kInteger, &zone);
    case Arg::kBigint:
      return Cast(value, Type::kLong, &zone);
    case Arg::kDouble:
      return Cast(value, Type::kDouble, &zone);
    case Arg::kNumber:
      return value.type.is_numeric() ? value : Cast(value, Type::kDouble);
    case Arg::kWholeNumber:
      return value.type.is_numeric() ? value : Cast(value, Type::kInteger);
    case Arg::kString:
      return Cast(value, Type::kString, &zone);
    case Arg::kBinary:
    case Arg::kBytes:
      return Cast(value, Type::kBinary, &zone);
    case Arg::kDate:
      return Cast(value, Type::kDate, &zone);
    case Arg::kTimestamp:
      return Cast(value, Type::kTimestamp, &zone);
    case Arg::kVariant:
      return Cast(value, Type::kVariant);
    case Arg::kLocalTime:
      // A string may name a zone of its own, so it is read as an instant first.
      if (value.kind() == Type::kString)
        return Cast(Cast(value, Type::kTimestamp, &zone), Type::kTimestampNtz);
      return Cast(value, Type::kTimestampNtz, &zone);
    default:
      return value;
  }
}

bool SharesType(Arg kind) { return kind == Arg::kCommon || kind == Arg::kElement; }

}  // namespace

bool Parameters::TakesCount(std::size_t arguments) const {
  if (arguments < count_) return parameters_[arguments].is_optional;
  return arguments == count_ || (count_ > 0 && parameters_[count_ - 1].repeats);
}

std::optional<Exprs> Parameters::Convert(const Exprs& arguments, const Zone& zone) const {
  if (!TakesCount(arguments.size())) return std::nullopt;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!Accepts(KindOf(i), arguments[i].type)) return std::nullopt;
  }
  Type common;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (KindOf(i) == Arg::kElement) common = ElementOf(arguments[0].type);
    if (SharesType(KindOf(i))) common = CommonType(common, arguments[i].type);
  }
  Exprs converted;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Arg kind = KindOf(i);
    converted.push_back(SharesType(kind) ? Cast(arguments[i], common, &zone)
                                         : ConvertArgument(kind, arguments[i], zone));
    if (kind == Arg::kElement) converted[0] = Cast(converted[0], Type::Array(common), &zone);
  }
  return converted;
}

}  // namespace upriver::dialect
