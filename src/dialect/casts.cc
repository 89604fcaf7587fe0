#include <algorithm>
#include <span>

#include "dialect/collations.h"
#include "dialect/engine_functions.h"
#include "dialect/expression.h"
#include "protocol/carried_types.h"

namespace upriver::dialect {
namespace {

/// Java's spelling: 1.0E10, 1.0E-4, NaN, Infinity. DuckDB prints the same digits, so outside the plain range
/// they are taken from its text, and the exponent is the power of ten between them and the value.
constexpr std::string_view kFloatText =
    "CASE WHEN isnan($1) THEN 'NaN' WHEN isinf($1) THEN replace(CAST($1 AS VARCHAR), 'inf', 'Infinity') "
    "WHEN $1 = 0 OR abs($1) >= 0.001 AND abs($1) < 1e7 THEN CAST($1 AS VARCHAR) "
    "ELSE list_transform([trim(replace(split_part(CAST(abs($1) AS VARCHAR), 'e', 1), '.', ''), '0')], "
    "lambda _d: if($1 < 0, '-', '') || _d[1] || '.' || if(length(_d) = 1, '0', _d[2:]) || 'E' || "
    "CAST(log10(abs($1)) - log10(CAST(_d[1] || '.' || _d[2:] || '0' AS DOUBLE)) AS INTEGER))[1] END";

/// In the metadata of a query's column, the n of a CHAR(n) whose values have their spaces already.
const std::string kPaddedLengthKey = "upriver.paddedLength";

Expr CastAny(const Expr& value, const Type& to, const Zone* zone, OnFailure failure, bool by_name);

Expr PlainCast(const Expr& value, const Type& to, OnFailure failure = OnFailure::kRaise) {
  return {Format("{}CAST({} AS {})", failure == OnFailure::kNull ? "TRY_" : "", value.sql, DuckDbType(to)),
          to};
}

Expr ToText(const Expr& value);

std::string TextOrNull(const Expr& value) { return Format("coalesce({}, 'null')", ToText(value).sql); }

Expr ToText(const Expr& value) {
  const Type& type = value.type;
  if (type.kind == Type::kString) return value;
  if (type.is_float()) return Make(Type::kString, kFloatText, {value});
  if (type.kind == Type::kBinary) return Make(Type::kString, "decode($1)", {value});
  if (type.kind == Type::kTimestamp) return ToText(PlainCast(value, {Type::kTimestampNtz}));
  if (IsTemporal(type)) {
    // DuckDB writes (BC) after a date, and no plus sign.
    return Let(value, [](const Expr& time) {
      return Make(
          Type::kString,
          R"(CASE WHEN year($1) NOT BETWEEN 1 AND 9999 THEN $2 || regexp_replace(CAST($1 AS VARCHAR), )"
          R"('^\d+(-\d\d-\d\d)( \(BC\))?', '\1') ELSE CAST($1 AS VARCHAR) END)",
          {time, YearText(time, 4)});
    });
  }
  if (type.kind == Type::kDecimal && type.precision == type.scale) {
    return Make(Type::kString, R"(regexp_replace(CAST($1 AS VARCHAR), '^(-?)\.', '\10.'))", {value});
  }
  if (type.kind == Type::kArray) {
    return Make(Type::kString, "('[' || array_to_string(list_transform($1, lambda _e: $2), ', ') || ']')",
                {value, Verbatim(TextOrNull({"_e", ElementOf(type)}))});
  }
  if (type.kind == Type::kMap) {
    const Expr entry{"_e", Type::Struct(type.fields)};
    return Make(Type::kString,
                "('{' || array_to_string(list_transform(map_entries($1), lambda _e: $2 || ' -> ' || $3), ', "
                "') || '}')",
                {value, Verbatim(TextOrNull(FieldAt(entry, 0))), Verbatim(TextOrNull(FieldAt(entry, 1)))});
  }
  if (IsStruct(type)) {
    return Let(value, [](const Expr& row) {
      std::vector<std::string> fields(row.type.fields.size());
      for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = TextOrNull(FieldAt(row, i));
      return Make(Type::kString, "CASE WHEN $1 IS NOT NULL THEN '{' || concat_ws(', ', $2) || '}' END",
                  {row, Verbatim(Join(fields))});
    });
  }
  // Inside another value, Spark shows a variant as JSON, and its times in UTC.
  if (const Zone utc; type.kind == Type::kVariant) return VariantAsJson(value, &utc);
  if (type.kind >= Type::kVariant) Unsupported(Format("a cast from {} to string", Spelling(type)));
  return PlainCast(value, {Type::kString});
}

/// A pattern that reads the text $1 as the type $2, in the zone $4. It gives NULL for text that Spark would
/// not take, even where DuckDB would take it.
std::string TextReader(const Type& to) {
  if (to.is_integer()) return R"(TRY_CAST(regexp_extract($1, '^\s*([+-]?\d+)\s*$', 1) AS $2))";
  switch (to.kind) {
    case Type::kBoolean:
      return R"(CASE WHEN regexp_full_match($1, '(?i)\s*(t|true|y|yes|1)\s*') THEN true )"
             R"(WHEN regexp_full_match($1, '(?i)\s*(f|false|n|no|0)\s*') THEN false END)";
    case Type::kDate:
      return R"(TRY_CAST(regexp_extract(regexp_replace(trim($1), '^[+-]?\d{4,7}(-\d\d?)?$', '\0-1-1 '), )"
             R"('^(?:\+\b)?(-?\d{4,7}-\d\d?-\d\d?)($|[ T]|-1 $)', 1) AS $2))";
    case Type::kTimestamp:
      return Format("{}($1, $4)", kInstantFunction);
    case Type::kTimestampNtz:
      return Format("{}($1)", kLocalTimeFunction);
    case Type::kFloat:
    case Type::kDouble:
      return R"(TRY_CAST(regexp_replace(replace($1, '_', '?'), '([\d.])[dDfF]\s*$', '\1') AS $2))";
    default:
      return Format("TRY_CAST({}(replace($1, '_', '?')) AS $2)", kWithoutExponentFunction);
  }
}

Expr FromText(const Expr& value, const Type& to, const Zone* zone, OnFailure failure) {
  if (to.kind == Type::kBinary) return Make(to, "encode($1)", {value});
  if (value.literal && IsTemporal(to) && (zone != nullptr || to.kind != Type::kTimestamp)) {
    if (auto time = TimeLiteral(*value.literal, to.kind, zone != nullptr ? *zone : Zone())) return *time;
  }
  if (value.literal && to.is_numeric()) {
    const std::string_view plain = to.is_integer() ? "-0123456789" : "-0123456789.";
    if (value.literal->find_first_not_of(plain) == std::string::npos) return PlainCast(value, to, failure);
  }
  const Exprs arguments{value, Verbatim(DuckDbType(to)), Verbatim(TypeName(to)), ZoneName(zone)};
  if (failure == OnFailure::kNull) return Make(to, TextReader(to), arguments);
  return Make(to,
              Format("coalesce({}, CASE WHEN $1 IS NOT NULL THEN error('cannot cast ''' || $1 || "
                     "''' to $3; try_cast gives NULL for such a value') END)",
                     TextReader(to)),
              arguments);
}

Expr ToNumber(const Expr& value, const Type& to, OnFailure failure) {
  Expr number = value;
  if (value.kind() == Type::kTimestamp) {
    number = Make(Type{Type::kDecimal, 38, 6}, "(CAST(epoch_us($1) AS DECIMAL(38,0)) * 0.000001)", {value});
    if (to.is_integer()) number.sql = Format("floor({})", number.sql);
    if (to.is_float()) number = Make(Type::kDouble, "(CAST(epoch_us($1) AS DOUBLE) / 1000000)", {value});
  } else if (value.kind() == Type::kDouble && to.kind == Type::kFloat) {
    return Make(to, "coalesce(TRY_CAST($1 AS FLOAT), CAST(sign($1) * 'inf'::DOUBLE AS FLOAT))", {value});
  } else if (UnitOf(value.type) == IntervalUnit::kDays) {
    number = Make(Type::kLong, "datepart('day', $1)", {value});
  } else if (to.is_integer() && value.type.is_numeric() && !value.type.is_integer()) {
    number.sql = Format("trunc({})", value.sql);
  } else if ((to.is_float() && value.kind() == Type::kDecimal &&
              (value.literal || value.type.precision > 15)) ||
             (to.kind == Type::kDecimal && value.type.is_float())) {
    // DuckDB's direct conversions multiply by a power of ten, which can be off in the last digit.
    number.sql = Format("CAST({} AS VARCHAR)",
                        value.kind() == Type::kFloat ? Cast(value, Type::kDouble).sql : value.sql);
    if (to.kind == Type::kDecimal) number.sql = Format("{}({})", kWithoutExponentFunction, number.sql);
  }
  Expr result = PlainCast(number, to, failure);
  if (value.type.is_integer()) result.literal = value.literal;
  return result;
}

Expr CastStruct(const Expr& value, const Type& to, const Zone* zone, OnFailure failure, bool by_name) {
  const Type& from = value.type;
  const bool named =
      by_name && std::ranges::all_of(to.fields, [&](const Field& f) { return from.Find(f.name) != nullptr; });
  return Let(value, [&](const Expr& row) {
    Exprs fields;
    for (const Field& field : to.fields) {
      const std::size_t index = named ? row.type.Find(field.name) - row.type.fields.data() : fields.size();
      fields.push_back(CastAny(FieldAt(row, index), field.type, zone, failure, by_name));
      fields.back().name = field.name;
    }
    return Make(to, "CASE WHEN $1 IS NOT NULL THEN $2 END", {row, MakeStruct(fields)});
  });
}

Expr CastAny(const Expr& value, const Type& to, const Zone* zone, OnFailure failure, bool by_name) {
  const Type& from = value.type;
  if (DuckDbType(from) == DuckDbType(to)) return {value.sql, to, "", value.literal};
  // A void column that DuckDB has stored comes back as integers, so it is the values that are checked, not
  // the type.
  if (to.kind == Type::kVoid) {
    return Make(
        to,
        "CASE WHEN $1 IS NOT NULL THEN error('a column of type void holds only NULL; give it a type with "
        "INSERT WITH SCHEMA EVOLUTION, or CREATE OR REPLACE the table') END",
        {value});
  }
  if (from.kind == Type::kVoid) return PlainCast(value, to);
  if (from.kind == Type::kVariant) return FromVariant(value, to, zone, failure);
  if (to.kind == Type::kVariant) return ToVariant(value, false);
  if (to.kind == Type::kString) return ToText(value);
  if (from.kind == Type::kString && to.kind < Type::kVariant) return FromText(value, to, zone, failure);
  const bool counts = from.is_numeric() || from.kind == Type::kBoolean;
  if (to.is_numeric() && (counts || from.kind == Type::kTimestamp || UnitOf(from) == IntervalUnit::kDays)) {
    return ToNumber(value, to, failure);
  }
  if (to.kind == Type::kBoolean && counts) return Make(to, "($1 <> 0)", {value});
  if (IsTemporal(from) && to.kind == Type::kTimestamp && zone != nullptr && MayRepeatTimes(*zone)) {
    return InstantAt(Cast(value, Type::kTimestampNtz), StringLiteral(zone->name()));
  }
  if (IsTemporal(from) && IsTemporal(to)) return PlainCast(value, to);
  if (from.is_numeric() && to.kind == Type::kTimestamp) {
    if (IsNanosecondTime(from))
      Unsupported(Format("a cast from {} to timestamp", TypeName(from)),
                  "use timestamp_micros(value div 1000)");
    return Make(to, "make_timestamptz(CAST(trunc($1 * CAST(1000000 AS BIGINT)) AS BIGINT))", {value});
  }
  if (from.kind == Type::kArray && to.kind == Type::kArray) {
    const Expr element = CastAny({"_e", ElementOf(from)}, ElementOf(to), zone, failure, by_name);
    if (element.sql == PlainCast({"_e"}, ElementOf(to)).sql) return PlainCast(value, to);
    return Make(to, "list_transform($1, lambda _e: $2)", {value, element});
  }
  if (from.kind == Type::kMap && to.kind == Type::kMap) {
    const Expr entries = Make(Type::Array(Type::Struct(from.fields)), "map_entries($1)", {value});
    return Make(to, "map_from_entries($1)",
                {CastAny(entries, Type::Array(Type::Struct(to.fields)), zone, failure, by_name)});
  }
  if (IsStruct(from) && IsStruct(to) && from.fields.size() == to.fields.size()) {
    return CastStruct(value, to, zone, failure, by_name);
  }
  throw Problem(Format("cannot cast {} to {}", Spelling(from), Spelling(to)));
}

/// For each string in a declared type such as `struct<a:char(3),b:string>`, its n if it is a CHAR(n), and
/// else 0.
std::vector<std::int64_t> CharLengths(std::string_view declared) {
  const std::vector<Token> tokens = Tokenize(declared);
  std::vector<std::int64_t> lengths;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& next = tokens[i + 1];
    const bool ends_type = next.Is(",") || next.Is(">") || next.kind == Token::Kind::kEnd;
    if ((tokens[i].Is("string") && ends_type) || (tokens[i].Is("varchar") && next.Is("(")))
      lengths.push_back(0);
    if (tokens[i].Is("char") && next.Is("(")) lengths.push_back(ParseInt(tokens[i + 2].text).value_or(0));
  }
  return lengths;
}

/// Spark may store a CHAR(n) short, and pads it when it reads, at any depth. Each string takes one of
/// `lengths`.
Expr WithSpaces(const Expr& value, std::span<const std::int64_t>& lengths) {
  const Type& type = value.type;
  if (lengths.empty()) return value;
  if (type.kind == Type::kString) {
    const std::int64_t length = lengths.front();
    lengths = lengths.subspan(1);
    if (length == 0) return value;
    return {Format("({0} || repeat(' ', {1} - length({0})))", value.sql, length), type};
  }
  if (type.kind == Type::kArray) {
    const Expr element = WithSpaces({"_c", ElementOf(type)}, lengths);
    return element.sql == "_c" ? value : Make(type, "list_transform($1, lambda _c: $2)", {value, element});
  }
  if (type.kind == Type::kMap) {
    const Expr entries = Make(Type::Array(Type::Struct(type.fields)), "map_entries($1)", {value});
    const Expr padded = WithSpaces(entries, lengths);
    return padded.sql == entries.sql ? value : Make(type, "map_from_entries($1)", {padded});
  }
  if (!IsStruct(type)) return value;
  Exprs fields;
  bool is_changed = false;
  for (const Field& field : type.fields) {
    const Expr stored{Format("struct_extract({}, {})", value.sql, QuoteString(field.name)), field.type};
    fields.push_back(WithSpaces(stored, lengths));
    fields.back().name = field.name;
    is_changed |= fields.back().sql != stored.sql;
  }
  return is_changed ? Make(type, "CASE WHEN $1 IS NOT NULL THEN $2 END", {value, MakeStruct(fields)}) : value;
}

}  // namespace

Expr Cast(const Expr& value, const Type& to, const Zone* zone, OnFailure failure) {
  Expr result = CastAny(value, to, zone, failure, false);
  result.name = value.name;
  InheritCollation(result, {value});
  return result;
}

Expr Assign(const Expr& value, const Type& to, const Zone& zone) {
  return to.kind == Type::kBoolean ? Condition(value) : CastAny(value, to, &zone, OnFailure::kRaise, true);
}

Expr Condition(const Expr& value) {
  if (value.kind() != Type::kBoolean && value.kind() != Type::kVoid && value.kind() != Type::kString) {
    throw Problem(Format("expected a boolean, but {} is of type {}", value.name, Spelling(value.type)));
  }
  return Cast(value, Type::kBoolean);
}

bool MayRepeatTimes(const Zone& zone) { return zone.name() != "UTC" && zone.name().find_first_of("+-") != 0; }

// The same local time a day before, plus 24 hours, is this local time at the offset from before any change of
// the clock. If that reads back as the local time, it is the earlier of the two.
Expr InstantAt(const Expr& local, const Expr& zone) {
  return Make(Type::kTimestamp,
              Format("CASE WHEN timezone($2, {0}) = $1 THEN {0} ELSE timezone($2, $1) END",
                     "timezone($2, $1 - to_hours(24)) + to_hours(24)"),
              {local, zone});
}

Expr AddInterval(const Expr& time, const Expr& interval, const Zone& zone) {
  if (time.kind() != Type::kTimestamp || !MayRepeatTimes(zone))
    return Make(time.type, "($1 + $2)", {time, interval});
  const std::string calendar =
      "(to_months(CAST(year($2) * 12 + month($2) AS INTEGER)) + to_days(CAST(day($2) AS INTEGER)))";
  const std::string local = Format("(CAST($1 AS TIMESTAMP) + {})", calendar);
  const std::string at_old_offset =
      Format("make_timestamptz(epoch_us({}) - epoch_us(CAST($1 AS TIMESTAMP)) + epoch_us($1))", local);
  const std::string at_new_offset = InstantAt(Verbatim(local), Verbatim("$3")).sql;
  return Make(time.type,
              Format("(CASE WHEN CAST({0} AS TIMESTAMP) = {1} THEN {0} ELSE {2} END + ($2 - {3}))",
                     at_old_offset, local, at_new_offset, calendar),
              {time, interval, StringLiteral(zone.name())});
}

Expr YearText(const Expr& time, int letters) {
  const std::string_view plus = letters == 4 ? "+" : "";
  return Make(Type::kString,
              Format("CASE WHEN year($1) BETWEEN 1000 AND 9999 THEN CAST(year($1) AS VARCHAR) "
                     "WHEN year($1) > 9999 THEN '{}' || year($1) "
                     "ELSE if(year($1) < 0, '-', '') || printf('%0{}d', abs(year($1))) END",
                     plus, letters),
              {time});
}

Expr Declared(std::string sql, const Field& field) {
  std::optional<std::int64_t> length;
  if (const std::string declared = field.Text(kCharVarcharKey).value_or(""); !declared.empty()) {
    const std::vector<std::int64_t> lengths = CharLengths(declared);
    std::span<const std::int64_t> unused = lengths;
    sql = WithSpaces({std::move(sql), field.type}, unused).sql;
    if (field.type.kind == Type::kString && !lengths.empty()) length = lengths[0];
  }
  return {.sql = std::move(sql),
          .type = field.type,
          .name = field.name,
          .padded_length = length.value_or(field.Number(kPaddedLengthKey).value_or(0)),
          .collated_column = HasCollation(field) ? field.name : ""};
}

Field DeclarationOf(const Expr& column) {
  Field field{column.name, column.type};
  if (column.padded_length > 0) field.SetText(kPaddedLengthKey, std::to_string(column.padded_length));
  if (!column.collated_column.empty()) field.SetText(kCollationsKey, column.collated_column);
  return field;
}

Expr FieldAt(const Expr& value, std::size_t index) {
  const Field& field = value.type.fields[index];
  Expr member = Declared(Format("struct_extract({}, {})", value.sql, QuoteString(field.name)), field);
  // Only a table's struct says which of its fields have the collation.
  if (!AnyField(value.type, HasCollation)) InheritCollation(member, {value});
  return member;
}

Expr MakeStruct(const Exprs& fields) {
  if (fields.empty()) Unsupported("a struct without fields");
  Type type = Type::Struct({});
  std::vector<std::string> parts;
  for (const Expr& field : fields) {
    if (type.Find(field.name) != nullptr)
      Unsupported(Format("a struct with two fields called {}", field.name));
    type.fields.push_back({field.name, field.type});
    parts.push_back(Format("{} := {}", QuoteIdentifier(field.name), field.sql));
  }
  return {Format("struct_pack({})", Join(parts)), type};
}

Exprs PackedWithSchema(Exprs values) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i].name = Format("v{}", i);
  const Expr row = MakeStruct(values);
  // The engine reads the values by the schema alone, so the cast makes sure that they are laid out that way.
  return {PlainCast(row, row.type), StringLiteral(SchemaJson(row.type))};
}

Expr ZoneName(const Zone* zone) {
  return Verbatim(zone != nullptr ? QuoteString(zone->name()) : "current_setting('TimeZone')");
}

}  // namespace upriver::dialect
