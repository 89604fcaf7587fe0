#include <array>

#include "dialect/engine_functions.h"
#include "dialect/functions.h"
#include "dialect/number_format.h"
#include "dialect/value_limits.h"

namespace upriver::dialect {
namespace {

constexpr auto kTextOverloads = std::to_array<Overload>({
    {.names = "length len char_length character_length octet_length",
     .takes = {Arg::kBinary},
     .gives = Gives::kInt,
     .sql = "octet_length($1)"},
    {.names = "length len char_length character_length",
     .takes = {Arg::kString},
     .gives = Gives::kInt,
     .sql = "length($1)"},
    {.names = "octet_length", .takes = {Arg::kString}, .gives = Gives::kInt, .sql = "strlen($1)"},
    {.names = "bit_length", .takes = {Arg::kBytes}, .gives = Gives::kInt, .sql = "8 * octet_length($1)"},
    // DuckDB changes case one letter for one.
    {.names = "upper ucase",
     .takes = {Arg::kString},
     .gives = Gives::kString,
     .sql =
         R"(CASE WHEN strlen($1) > length($1) AND regexp_matches($1, '[\x{149}\x{1f0}\x{390}\x{3b0}\x{587}\x{1e96}-\x{1e9a}\x{1f50}-\x{1ffc}\x{fb00}-\x{fb17}]') )"
         "THEN error('upper is not supported for ligatures and polytonic Greek') ELSE upper(replace($1, 'ß', "
         "'SS')) END"},
    {.names = "lower lcase",
     .takes = {Arg::kString},
     .gives = Gives::kString,
     .sql =
         "CASE WHEN strlen($1) = length($1) THEN lower($1) "
         R"(ELSE lower(regexp_replace(replace($1, 'İ', 'i' || chr(775)), '(\pL)Σ(\PL|$)', '\1ς\2', 'g')) END)"},
    {.names = "initcap",
     .takes = {Arg::kString},
     .gives = Gives::kString,
     .sql = "array_to_string(list_transform(string_split(lower($1), ' '), lambda _w: upper(_w[1]) || "
            "_w[2:]), ' ')"},
    {.names = "trim btrim", .takes = {Arg::kString}, .gives = Gives::kString, .sql = "trim($1, ' ')"},
    {.names = "ltrim", .takes = {Arg::kString}, .gives = Gives::kString, .sql = "ltrim($1, ' ')"},
    {.names = "rtrim", .takes = {Arg::kString}, .gives = Gives::kString, .sql = "rtrim($1, ' ')"},
    {.names = "btrim", .takes = {Arg::kString, Arg::kString}, .gives = Gives::kString, .sql = "trim($1, $2)"},
    {.names = "trim", .takes = {Arg::kString, Arg::kString}, .gives = Gives::kString, .sql = "trim($2, $1)"},
    {.names = "ltrim",
     .takes = {Arg::kString, Arg::kString},
     .gives = Gives::kString,
     .sql = "ltrim($2, $1)"},
    {.names = "rtrim",
     .takes = {Arg::kString, Arg::kString},
     .gives = Gives::kString,
     .sql = "rtrim($2, $1)"},
    {.names = "left",
     .takes = {Arg::kString, Arg::kInt},
     .gives = Gives::kString,
     .sql = "left($1, if($2 < 0, 0, $2))"},
    {.names = "right",
     .takes = {Arg::kString, Arg::kInt},
     .gives = Gives::kString,
     .sql = "right($1, if($2 < 0, 0, $2))"},
    {.names = "replace",
     .takes = {Arg::kString, Arg::kString},
     .gives = Gives::kString,
     .sql = "replace($1, $2, '')"},
    {.names = "translate",
     .takes = {Arg::kString, Arg::kString, Arg::kString},
     .gives = Gives::kString,
     .sql = "translate($1, $2, $3)"},
    {.names = "reverse",
     .takes = {Arg::kArray},
     .gives = Gives::kTypeOfFirst,
     .sql = "CASE WHEN $1 IS NOT NULL THEN list_reverse($1) END"},
    {.names = "reverse",
     .takes = {Arg::kString},
     .gives = Gives::kString,
     .sql = "array_to_string(list_reverse(regexp_extract_all($1, '(?s).')), '') || left($1, 0)"},
    {.names = "instr", .takes = {Arg::kString, Arg::kString}, .gives = Gives::kInt, .sql = "instr($1, $2)"},
    {.names = "locate position",
     .takes = {Arg::kString, Arg::kString},
     .gives = Gives::kInt,
     .sql = "instr($2, $1)"},
    {.names = "locate position",
     .takes = {Arg::kString, Arg::kString, Arg::kInt},
     .gives = Gives::kInt,
     .sql =
         "CASE WHEN $3 IS NULL OR $3 < 1 OR instr(substring($2, $3), $1) = 0 THEN 0 ELSE instr(substring($2, "
         "$3), $1) + $3 - 1 END"},
    {.names = "find_in_set",
     .takes = {Arg::kString, Arg::kString},
     .gives = Gives::kInt,
     .sql = "coalesce(list_position(string_split($2, ','), $1), 0 * length($1 || $2))"},
    {.names = "contains",
     .takes = {Arg::kString, Arg::kString},
     .gives = Gives::kBoolean,
     .sql = "contains($1, $2)"},
    {.names = "startswith",
     .takes = {Arg::kString, Arg::kString},
     .gives = Gives::kBoolean,
     .sql = "starts_with($1, $2)"},
    {.names = "endswith",
     .takes = {Arg::kString, Arg::kString},
     .gives = Gives::kBoolean,
     .sql = "ends_with($1, $2)"},
    {.names = "split_part",
     .takes = {Arg::kString, Arg::kString, Arg::kInt},
     .gives = Gives::kString,
     .sql = "CASE WHEN $3 = 0 THEN error('split_part counts from 1') WHEN $2 = '' THEN if(abs($3) = 1, $1, "
            "left($1, "
            "0)) "
            "WHEN ($1 || $2 || $3) IS NOT NULL THEN split_part($1, $2, $3) END"},
    {.names = "ascii", .takes = {Arg::kString}, .gives = Gives::kInt, .sql = "ascii($1)"},
    {.names = "chr char",
     .takes = {Arg::kBigint},
     .gives = Gives::kString,
     .sql = "CASE WHEN $1 < 0 THEN '' ELSE chr(CAST($1 % 256 AS INTEGER)) END"},
    {.names = "levenshtein",
     .takes = {Arg::kString, Arg::kString},
     .gives = Gives::kInt,
     .sql =
         "CASE WHEN strlen($1 || $2) > length($1 || $2) THEN error('levenshtein is supported only for ASCII "
         "text') ELSE levenshtein($1, $2) END"},
    {.names = "hex", .takes = {Arg::kBytes}, .gives = Gives::kString, .sql = "hex($1)"},
    {.names = "hex", .takes = {Arg::kBigint}, .gives = Gives::kString, .sql = "hex($1)"},
    {.names = "unhex",
     .takes = {Arg::kString},
     .gives = Gives::kBinary,
     .sql = "CASE WHEN regexp_full_match($1, '[0-9a-fA-F]*') THEN unhex($1) END"},
    {.names = "base64",
     .takes = {Arg::kBytes},
     .gives = Gives::kString,
     .sql = "rtrim(regexp_replace(to_base64($1), '.{76}', '\\0\r\n', 'g'), '\r\n')"},
    {.names = "unbase64",
     .takes = {Arg::kString},
     .gives = Gives::kBinary,
     .sql = R"(from_base64(regexp_replace($1, '\s', '', 'g')))"},
    {.names = "url_encode",
     .takes = {Arg::kString},
     .gives = Gives::kString,
     .sql = "replace(replace(replace(url_encode($1), '%20', '+'), '%2A', '*'), '~', '%7E')"},
    {.names = "url_decode",
     .takes = {Arg::kString},
     .gives = Gives::kString,
     .sql = "url_decode(replace($1, '+', ' '))"},
    {.names = "uuid", .takes = {}, .gives = Gives::kString, .sql = "CAST(uuid() AS VARCHAR)"},
});

Expr Concat(const Call& call) {
  if (call.size() == 0) return StringLiteral("");
  auto values = call.Match({OneOrMore(Arg::kBinary)});
  if (!values && call[0].kind() == Type::kArray) {
    values = Unify(call.arguments, call.zone);
    Expr all = values->front();
    for (std::size_t i = 1; i < values->size(); ++i) {
      all = Make(all.type, "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN list_concat($1, $2) END",
                 {all, (*values)[i]});
    }
    return all;
  }
  if (!values) values = call.Require({OneOrMore(Arg::kString)});
  return {Format("({})", JoinSql(*values, " || ")), values->front().type};
}

Expr ConcatWithSeparator(const Call& call) {
  Exprs values = call.Require({Arg::kString, ZeroOrMore(Arg::kAny)});
  for (Expr& value : values) {
    if (value.kind() != Type::kArray) {
      value = Cast(value, Type::kString);
      continue;
    }
    value = Make(Type::kString, "list_aggregate($1, 'string_agg', $2)",
                 {Cast(value, Type::Array({Type::kString})),
                  StringLiteral(ConstantText(values[0], "a separator for arrays"))});
  }
  return {Format("concat_ws({}, NULL)", JoinSql(values)), {Type::kString}};
}

Expr Substring(const Call& call) {
  Exprs values = call.Require({Arg::kString, Arg::kInt, Optional(Arg::kInt)});
  if (values.size() == 2) values.push_back(IntegerLiteral(0x7fffffff));
  const auto positive = [](const Expr& value) { return value.literal && ParseInt(*value.literal) > 0; };
  if (positive(values[1]) && positive(values[2])) return Make(Type::kString, "substring($1, $2, $3)", values);
  return Make(Type::kString,
              "(left(substring($1, if($2 = 0, 1, if($2 < -length($1), 1, $2))), "
              "greatest(0, $3 + least(0, $2 + length($1)))) || left('', $3))",
              values);
}

Expr Overlay(const Call& call) {
  Exprs values = call.Require({Arg::kString, Arg::kString, Arg::kInt, Optional(Arg::kInt)});
  if ((call[0].kind() == Type::kBinary) != (call[1].kind() == Type::kBinary)) call.Mismatch();
  if (values.size() == 3) values.push_back(IntegerLiteral(-1));
  // As in `substring`, a position of 0 is the first, and a negative one counts from the end.
  constexpr std::string_view kResume = "($3 + if($4 < 0, length($2), $4))";
  return Make(
      Type::kString,
      Format(
          "(left($1, greatest($3 - 1, 0)) || $2 || substring($1, if({0} = 0 OR {0} < -length($1), 1, {0})))",
          kResume),
      values);
}

Expr SubstringIndex(const Call& call) {
  const Exprs values = call.Require({Arg::kString, Arg::kString, Arg::kInt});
  constexpr std::string_view kKeptParts =
      "CASE WHEN $3 > 0 THEN string_split($1, $2)[:$3] ELSE string_split($1, $2)[$3:] END";
  // The length of the kept parts, with a separator between each two, says where to cut.
  const std::string length =
      Format("CAST(list_sum(list_transform({}, lambda _w: length(_w) + length($2))) - length($2) AS BIGINT)",
             kKeptParts);
  return Make(Type::kString,
              Format("CASE WHEN $2 = '' OR $3 = 0 THEN left($1, 0) WHEN $3 > 0 THEN left($1, {0}) ELSE "
                     "right($1, {0}) END",
                     length),
              values);
}

Expr Pad(const Call& call) {
  Exprs values = call.Require({Arg::kString, Arg::kInt, Optional(Arg::kString)});
  values[1] = WithinStringLimit(call.name, values[1], values[1]);
  if (values.size() == 2) return Make(Type::kString, call.name + "($1, $2, ' ')", values);
  return Make(Type::kString,
              Format("CASE WHEN $3 = '' THEN left($1, if($2 < 0, 0, $2)) ELSE {}($1, $2, $3) END", call.name),
              values);
}

Expr Repeat(const Call& call) {
  const Exprs values = call.name == "space" ? Exprs{StringLiteral(" "), call.Require({Arg::kInt})[0]}
                                            : call.Require({Arg::kString, Arg::kInt});
  const Expr count = WithinStringLimit(call.name, Verbatim("$2"), {"strlen($1) * $2"});
  return Make(Type::kString, Format("repeat($1, {})", count.sql), values);
}

Expr Replace(const Call& call) {
  const Exprs values = call.Require({Arg::kString, Arg::kString, Arg::kString});
  // A short replacement cannot make the text many times longer, and needs no count of the matches.
  constexpr std::size_t kShortBytes = 16;
  if (values[2].literal && values[2].literal->size() <= kShortBytes)
    return Make(Type::kString, "replace($1, $2, $3)", values);
  const Expr replacement = WithinStringLimit(
      call.name, Verbatim("$3"),
      {"(strlen($1) - strlen(replace($1, $2, ''))) // strlen($2) * (strlen($3) - strlen($2))"});
  return Make(Type::kString, Format("replace($1, $2, {})", replacement.sql), values);
}

Expr Recode(const Call& call) {
  const bool encode = call.name == "encode";
  const Exprs values =
      encode ? call.Require({Arg::kString, Arg::kString}) : call.Require({Arg::kBytes, Arg::kString});
  if (Lower(ConstantText(values[1], "a character set")) != "utf-8")
    Unsupported("a character set other than UTF-8");
  return Cast(values[0], encode ? Type::kBinary : Type::kString);
}

Expr FormatNumber(const Call& call) {
  const Exprs values = call.Require({Arg::kNumber, Arg::kWholeNumber});
  const std::int64_t digits = ConstantInteger(values[1], "a number of digits");
  if (digits < 0) return Cast(NullLiteral(), Type::kString);
  if (digits > kMaxStringBytes) throw Problem(StringLimitMessage(call.name));
  if (values[0].type.is_float())
    return Make(Type::kString, Format("format('{{:,.{}f}}', $1)", digits), values);
  const Expr text = Cast(Cast(CallFunction({"bround", values, call.zone}),
                              Type{Type::kDecimal, 38, static_cast<int>(std::min<std::int64_t>(digits, 38))}),
                         Type::kString);
  return Make(
      Type::kString,
      R"((regexp_extract($1, '^-') || format('{:,}', abs(CAST(split_part($1, '.', 1) AS HUGEINT))) || regexp_extract($1, '\..*')))",
      {text});
}

/// Refuses a directive such as %1000000000d.
void RequireModestWidths(std::string_view directive, std::string_view function) {
  std::int64_t number = 0;
  for (const char c : directive) {
    number = c >= '0' && c <= '9' ? number * 10 + (c - '0') : 0;
    if (number > kMaxStringBytes) throw Problem(StringLimitMessage(function));
  }
}

Expr FormatString(const Call& call) {
  const Exprs values = call.Require({Arg::kString, ZeroOrMore(Arg::kAny)});
  const std::string& format = ConstantText(values[0], "a format");
  Exprs parts;
  std::size_t next = 1;
  for (std::size_t at = 0; at <= format.size();) {
    const std::size_t mark = std::min(format.find('%', at), format.size());
    parts.push_back(StringLiteral(format.substr(at, mark - at)));
    if (mark == format.size()) break;
    at = std::min(format.find_first_not_of("-+,.0123456789", mark + 1), format.size()) + 1;
    const std::string directive = format.substr(mark, at - mark);
    if (directive == "%%" || directive == "%n") {
      parts.push_back(StringLiteral(directive == "%%" ? "%" : "\n"));
      continue;
    }
    RequireModestWidths(directive, call.name);
    if (next == values.size()) throw Problem(Format("{} has no argument", directive));
    Expr value = values[next++];
    if (directive.ends_with('s')) {
      value = Cast(value, Type::kString);
    } else if (directive.ends_with('f') && value.type.is_numeric() && !value.type.is_integer()) {
      const auto point = directive.find('.');
      const auto digits = point == std::string::npos
                              ? 6
                              : ParseInt(directive.substr(point + 1, directive.size() - point - 2));
      value = Cast(CallFunction({"round", {value, IntegerLiteral(digits.value_or(0))}, call.zone}),
                   Type::kDouble);
    } else if (!directive.ends_with('d') || !value.type.is_integer()) {
      Unsupported(Format("{} for a value of type {}", directive, Spelling(value.type)));
    }
    parts.push_back(
        Make(Type::kString, "coalesce(printf($1, $2), 'null')", {StringLiteral(directive), value}));
  }
  return {Format("({})", JoinSql(parts, " || ")), {Type::kString}};
}

/// Spark formats only decimals, and gives each other number a fixed scale.
Expr AsDecimalToFormat(const Expr& number, const Call& call) {
  if (number.kind() == Type::kFloat) return Cast(number, Type{Type::kDecimal, 14, 7});
  if (number.kind() == Type::kDouble) return Cast(number, Type{Type::kDecimal, 30, 15});
  if (number.type.is_numeric()) return number;
  if (number.kind() != Type::kString && number.kind() != Type::kVoid) call.Mismatch();
  return Cast(number, Type{Type::kDecimal, 38, 18});
}

Expr ToChar(const Call& call) {
  const Exprs values = call.Require({Arg::kAny, Arg::kString});
  if (IsTemporal(values[0].type)) return CallFunction({"date_format", values, call.zone});
  if (call[1].kind() == Type::kVoid) return Cast(NullLiteral(), Type::kString);
  const std::string& format = ConstantText(values[1], "a format");
  if (values[0].kind() == Type::kBinary) {
    const std::string encoding = Lower(Trim(format));
    if (encoding == "utf-8") return Cast(values[0], Type::kString);
    if (encoding == "hex" || encoding == "base64") return CallFunction({encoding, {values[0]}});
    throw Problem(Format("'{}' is not a format for binary data", format), "use 'base64', 'hex' or 'utf-8'");
  }
  [[maybe_unused]] const NumberFormat checked(format);
  return Make(Type::kString, Format("{}($1, $2)", kPrintNumberFunction),
              {Cast(AsDecimalToFormat(values[0], call), Type::kString), values[1]});
}

Expr TextToNumber(const Call& call) {
  const Exprs values = call.Require({Arg::kString, Arg::kString});
  if (call[1].kind() == Type::kVoid) return Cast(NullLiteral(), Type{Type::kDecimal, 10});
  const Type type = NumberFormat(ConstantText(values[1], "a format")).DecimalType();
  std::string digits = Format("{}($1, $2)", kReadNumberFunction);
  if (call.name == "to_number") {
    digits = Format(
        "coalesce({}, CASE WHEN $1 IS NOT NULL THEN error('cannot read ''' || $1 || ''' as ' || $2 || "
        "'; try_to_number gives NULL for such a value') END)",
        digits);
  }
  return Make(type, Format("CAST({} AS {})", digits, DuckDbType(type)), values);
}

constexpr auto kTextSpecials = std::to_array<Special>({
    {"concat", Concat},
    {"concat_ws", ConcatWithSeparator},
    {"substr substring", Substring},
    {"overlay", Overlay},
    {"substring_index", SubstringIndex},
    {"lpad rpad", Pad},
    {"repeat space", Repeat},
    {"replace", Replace},
    {"like ilike",
     [](const Call& call) {
       return ApplyOperator(Upper(call.name), call.Require({Arg::kString, Arg::kString}), call.zone);
     }},
    {"encode decode", Recode},
    {"format_number", FormatNumber},
    {"format_string printf", FormatString},
    {"to_char to_varchar", ToChar},
    {"to_number try_to_number", TextToNumber},
});

}  // namespace

FunctionGroup TextFunctions() { return {kTextOverloads, kTextSpecials}; }

}  // namespace upriver::dialect
