#include <vector>

#include "dialect/engine_functions.h"
#include "dialect/expression.h"

// Each value of a variant has a type of its own. So a cast from one tries in turn each type that could be
// cast to the wanted one, by the rules of casts.cc, and takes the first answer.

namespace upriver::dialect {
namespace {

/// The types that a variant can hold and Spark casts to `to`, the likeliest first.
std::vector<Type::Kind> SourcesOf(const Type& to) {
  using enum Type::Kind;
  if (to.is_numeric()) return {kLong, kDecimal, kDouble, kString, kFloat, kBoolean, kTimestamp};
  switch (to.kind) {
    case kBoolean:
      return {kBoolean, kString, kLong, kDecimal, kDouble, kFloat};
    case kBinary:
      return {kBinary, kString};
    case kDate:
    case kTimestampNtz:
      return {kString, kDate, kTimestamp, kTimestampNtz};
    case kTimestamp:
      return {kString, kTimestamp, kDate, kTimestampNtz, kLong, kDecimal, kDouble, kFloat};
    default:
      throw Problem(Format("cannot cast variant to {}", Spelling(to)));
  }
}

/// NULL unless the variant holds a value of that kind.
Expr HeldValue(const Expr& variant, Type::Kind kind) {
  const std::string name = kind == Type::kDecimal ? "decimal" : TypeName({kind});
  return Make(kind == Type::kDecimal ? Type::kString : kind, Format("{}{}($1)", kVariantIfFunctions, name),
              {variant});
}

Expr TryCastHeld(const Expr& variant, Type::Kind held, const Type& to, const Zone* zone) {
  Expr value = HeldValue(variant, held);
  if (to.kind == Type::kTimestamp && Type{held}.is_numeric()) {
    if (held == Type::kFloat) value = Cast(value, Type::kDouble);
    if (held == Type::kDecimal) {
      value = Make(Type{Type::kDecimal, 19, 6},
                   R"(TRY_CAST(regexp_extract($1, '^-?\d+(\.\d{1,6})?') AS DECIMAL(19,6)))", {value});
    }
    constexpr std::string_view kMostSeconds = "9223372036854.775806";
    return Cast(
        Make(value.type, Format("CASE WHEN $1 BETWEEN -{0} AND {0} THEN $1 END", kMostSeconds), {value}), to);
  }
  if (held != Type::kDecimal) return Cast(value, to, zone, OnFailure::kNull);
  if (to.kind == Type::kBoolean) return Make(to, "($1 <> '0')", {value});
  return Make(to, to.is_integer() ? "TRY_CAST(string_split($1, '.')[1] AS $2)" : "TRY_CAST($1 AS $2)",
              {value, Verbatim(DuckDbType(to))});
}

/// NULL if the variant as a whole cannot be a `to`. `failure` is for the values inside it.
Expr TryReadVariant(const Expr& variant, const Type& to, const Zone* zone, OnFailure failure) {
  const auto if_shape = [&](const char* shape, const Expr& value) {
    return Make(to, Format("CASE WHEN {}($1) = '{}' THEN $2 END", kVariantShapeFunction, shape),
                {variant, value});
  };
  if (to.kind == Type::kArray || to.kind == Type::kMap) {
    const Expr members = VariantMembers(variant);
    const Expr member{"_m", ElementOf(members.type)};
    const Expr value = Cast(FieldAt(member, 1), to.fields.back().type, zone, failure);
    if (to.kind == Type::kArray)
      return if_shape("array", Make(to, "list_transform($1, lambda _m: $2)", {members, value}));
    if (to.fields[0].type.kind != Type::kString) throw Problem("the keys of a variant's object are strings");
    return if_shape("object", Make(to, "map_from_entries(list_transform($1, lambda _m: row($2, $3)))",
                                   {members, FieldAt(member, 0), value}));
  }
  Exprs parts;
  if (IsStruct(to)) {
    for (const Field& field : to.fields) {
      const Expr held = Make(Type::kVariant, Format("{}($1, $2)", kVariantFieldFunction),
                             {variant, StringLiteral(field.name)});
      parts.push_back(Cast(held, field.type, zone, failure));
      parts.back().name = field.name;
    }
    return if_shape("object", MakeStruct(parts));
  }
  if (to.kind == Type::kString) {
    parts = {Make(to, Format("{}($1, $2)", kVariantTextFunction), {variant, ZoneName(zone)}),
             Cast(HeldValue(variant, Type::kBinary), to)};
  } else {
    for (const Type::Kind held : SourcesOf(to)) parts.push_back(TryCastHeld(variant, held, to, zone));
  }
  return Make(to, "coalesce($*)", parts);
}

void RequireVariantParts(const Type& type, bool takes_objects) {
  const bool is_object =
      IsStruct(type) || (type.kind == Type::kMap && type.fields[0].type.kind == Type::kString);
  if (is_object && !takes_objects)
    throw Problem(Format("cannot cast {} to variant", Spelling(type)), "use to_variant_object");
  if (!is_object && !IsPlainValue(type) && type.kind != Type::kArray && type.kind != Type::kVariant)
    throw Problem(Format("a variant cannot hold a value of type {}", Spelling(type)));
  for (const Field& field : type.fields) RequireVariantParts(field.type, takes_objects);
}

}  // namespace

Expr FromVariant(const Expr& value, const Type& to, const Zone* zone, OnFailure failure) {
  const Expr variant{"_x", {Type::kVariant}};
  Expr read = TryReadVariant(variant, to, zone, failure);
  if (failure == OnFailure::kRaise) {
    const std::string rest =
        Format(" to {}; try_cast and try_variant_get give NULL for such a value", Spelling(to));
    read = Make(to, "coalesce($1, error('cannot cast the variant ' || left($2, 100) || $3))",
                {read, VariantAsJson(variant, zone), StringLiteral(rest)});
  }
  return Make(to,
              Format("list_transform([$1], lambda _x: CASE WHEN {}(_x) <> 'null' THEN $2 END)[1]",
                     kVariantShapeFunction),
              {value, read});
}

Expr ToVariant(const Expr& value, bool takes_objects) {
  RequireVariantParts(value.type, takes_objects);
  return Make(Type::kVariant, Format("{}($*)", kToVariantFunction), PackedWithSchema({value}));
}

Expr VariantAsJson(const Expr& variant, const Zone* zone) {
  return Make(Type::kString, Format("{}($1, $2)", kVariantJsonFunction), {variant, ZoneName(zone)});
}

Expr VariantMembers(const Expr& variant) {
  const Type member = Type::Struct({{"key", {Type::kString}}, {"value", {Type::kVariant}}});
  return Make(Type::Array(member), Format("{}($1)", kVariantMembersFunction), {variant});
}

}  // namespace upriver::dialect
