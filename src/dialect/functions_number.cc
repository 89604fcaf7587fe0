#include <algorithm>
#include <array>

#include "dialect/functions.h"

// Mathematics, and the conditional and casting functions, which take any type.

namespace upriver::dialect {
namespace {

constexpr auto kNumberOverloads = std::to_array<Overload>({
    {.names = "coalesce",
     .takes = {OneOrMore(Arg::kCommon)},
     .gives = Gives::kTypeOfFirst,
     .sql = "coalesce($*)"},
    {.names = "nvl ifnull",
     .takes = {Arg::kCommon, Arg::kCommon},
     .gives = Gives::kTypeOfFirst,
     .sql = "coalesce($*)"},
    {.names = "isnull", .takes = {Arg::kAny}, .gives = Gives::kBoolean, .sql = "$1 IS NULL"},
    {.names = "isnotnull", .takes = {Arg::kAny}, .gives = Gives::kBoolean, .sql = "$1 IS NOT NULL"},
    {.names = "equal_null",
     .takes = {Arg::kCommon, Arg::kCommon},
     .gives = Gives::kBoolean,
     .sql = "$1 IS NOT DISTINCT FROM $2"},
    {.names = "zeroifnull", .takes = {Arg::kNumber}, .gives = Gives::kTypeOfFirst, .sql = "coalesce($1, 0)"},
    {.names = "nullifzero", .takes = {Arg::kNumber}, .gives = Gives::kTypeOfFirst, .sql = "nullif($1, 0)"},
    {.names = "isnan",
     .takes = {Arg::kDouble},
     .gives = Gives::kBoolean,
     .sql = "coalesce(isnan($1), false)"},
    {.names = "nanvl",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "if(isnan($1), $2, $1)"},
    {.names = "abs", .takes = {Arg::kNumber}, .gives = Gives::kTypeOfFirst, .sql = "abs($1)"},
    {.names = "negative", .takes = {Arg::kNumber}, .gives = Gives::kTypeOfFirst, .sql = "- $1"},
    {.names = "positive", .takes = {Arg::kNumber}, .gives = Gives::kTypeOfFirst, .sql = "$1"},
    {.names = "sign signum",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "if(isnan($1), $1, sign($1))"},
    {.names = "rint", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "round_even($1, 0)"},
    {.names = "sqrt",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "CASE WHEN $1 < 0 THEN 'nan' ELSE sqrt($1) END"},
    {.names = "cbrt", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "cbrt($1)"},
    {.names = "exp", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "exp($1)"},
    {.names = "pow power",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "pow($1, $2)"},
    {.names = "ln log",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "CASE WHEN $1 > 0 THEN ln($1) END"},
    {.names = "log",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "CASE WHEN $1 > 0 AND $2 > 0 THEN ln($2) / ln($1) END"},
    {.names = "log10",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "CASE WHEN $1 > 0 THEN log10($1) END"},
    {.names = "log2",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "CASE WHEN $1 > 0 THEN ln($1) / ln(2) END"},
    {.names = "hypot",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "sqrt($1 * $1 + $2 * $2)"},
    {.names = "factorial",
     .takes = {Arg::kInt},
     .gives = Gives::kBigint,
     .sql = "CASE WHEN $1 BETWEEN 0 AND 20 THEN factorial($1) END"},
    {.names = "pi", .takes = {}, .gives = Gives::kDouble, .sql = "pi()"},
    {.names = "e", .takes = {}, .gives = Gives::kDouble, .sql = "exp(1)"},
    {.names = "sin", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "sin($1)"},
    {.names = "cos", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "cos($1)"},
    {.names = "tan", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "tan($1)"},
    {.names = "cot", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "1 / tan($1)"},
    {.names = "asin",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "CASE WHEN abs($1) > 1 THEN 'nan' ELSE asin($1) END"},
    {.names = "acos",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "CASE WHEN abs($1) > 1 THEN 'nan' ELSE acos($1) END"},
    {.names = "atan", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "atan($1)"},
    {.names = "atan2",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "atan2($1, $2)"},
    {.names = "sinh", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "sinh($1)"},
    {.names = "cosh", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "cosh($1)"},
    {.names = "tanh", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "tanh($1)"},
    {.names = "degrees", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "degrees($1)"},
    {.names = "radians", .takes = {Arg::kDouble}, .gives = Gives::kDouble, .sql = "radians($1)"},
    {.names = "rand random", .takes = {}, .gives = Gives::kDouble, .sql = "random()"},
    {.names = "randn",
     .takes = {},
     .gives = Gives::kDouble,
     .sql = "sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())"},
    {.names = "~", .takes = {Arg::kWholeNumber}, .gives = Gives::kTypeOfFirst, .sql = "~ $1"},
    {.names = "bit_count", .takes = {Arg::kBigint}, .gives = Gives::kInt, .sql = "bit_count($1)"},
    {.names = "bin", .takes = {Arg::kBigint}, .gives = Gives::kString, .sql = "bin($1)"},
    {.names = "width_bucket",
     .takes = {Arg::kDouble, Arg::kDouble, Arg::kDouble, Arg::kBigint},
     .gives = Gives::kBigint,
     .sql = "CASE WHEN $4 > 0 AND $2 <> $3 THEN least(greatest(floor($4 * ($1 - $2) / ($3 - $2)) + 1, 0), $4 "
            "+ 1) + "
            "0 * $1 END"},
});

Expr If(const Call& call) {
  if (call.name == "nvl2") {
    const Exprs values = call.Require({Arg::kAny, Arg::kCommon, Arg::kCommon});
    return Make(values[1].type, "CASE WHEN $1 IS NOT NULL THEN $2 ELSE $3 END", values);
  }
  const Exprs values = call.Require({Arg::kBoolean, Arg::kCommon, Arg::kCommon});
  return Make(values[1].type, "CASE WHEN $1 THEN $2 ELSE $3 END", values);
}

Expr Extreme(const Call& call) {
  const Exprs values = call.Require({Arg::kCommon, OneOrMore(Arg::kCommon)});
  if (!values[0].type.is_nested()) return Make(values[0].type, call.name + "($*)", values);
  return CallFunction(
      {call.name == "least" ? "array_min" : "array_max", {CallFunction({"array", values, call.zone})}});
}

Expr NullIf(const Call& call) {
  const Exprs values = call.Require({Arg::kAny, Arg::kAny});
  return Let(values[0], [&](const Expr& value) {
    return Make(value.type, "CASE WHEN $1 THEN NULL ELSE $2 END",
                {ApplyOperator("=", {value, values[1]}, call.zone), value});
  });
}

Expr CastNamed(const Call& call) {
  Cursor name(call.name);
  return Cast(call.Require({Arg::kAny})[0], TakeType(name).type, &call.zone);
}

/// Every kind of number is rounded as a decimal, in which a tie is exact.
Expr Round(const Call& call) {
  const Exprs values = call.Require({Arg::kNumber, Optional(Arg::kInt)});
  const Type& type = values[0].type;
  const int digits = values.size() == 1 ? 0
                                        : static_cast<int>(std::clamp<std::int64_t>(
                                              ConstantInteger(values[1], "a number of digits"), -38, 38));
  // Rounding half up goes the wrong way for `bround` only in a tie above an even digit.
  const std::string rounded =
      call.name == "round"
          ? Format("round($1, {})", digits)
          : Format(
                "CASE WHEN abs($1 % CAST('2e{0}' AS DECIMAL(38,{1}))) = CAST('5e{2}' AS DECIMAL(38,{1})) "
                "THEN trunc($1, {3}) ELSE round($1, {3}) END",
                -digits, std::clamp(digits + 1, 0, 38), -digits - 1, digits);
  if (type.is_float()) {
    // Spark rounds the digits that it would print, so 1.005 goes up.
    if (digits > 15 || digits < -15) Unsupported("rounding a double to more than 15 places");
    const Expr exact = Make(Type::kDecimal, rounded,
                            {Make(Type::kDecimal, "CAST(CAST($1 AS VARCHAR) AS DECIMAL(38,20))", {{"_n"}})});
    return Make(type,
                "list_transform([$1], lambda _n: CASE WHEN abs(_n) < 1e17 THEN CAST(CAST($2 AS VARCHAR) AS "
                "$3) ELSE round(_n, $4) END)[1]",
                {values[0], exact, Verbatim(DuckDbType(type)), IntegerLiteral(digits)});
  }
  const Type exact = AsDecimal(type);
  const int scale = std::clamp(digits, 0, exact.scale);
  const int whole = std::max(exact.precision - exact.scale, -digits) + 1;
  const Type result = type.is_integer() ? type : Type{Type::kDecimal, std::min(whole + scale, 38), scale};
  if (digits >= exact.scale) return Cast(values[0], result);
  return {Format("CAST({} AS {})", Fill(rounded, {Cast(values[0], Type{Type::kDecimal, 38, exact.scale})}),
                 DuckDbType(result)),
          result};
}

Expr CeilOrFloor(const Call& call) {
  const Expr value = call.Require({Arg::kNumber})[0];
  if (value.type.is_integer()) return Cast(value, Type::kLong);
  Type result{Type::kLong};
  if (value.kind() == Type::kDecimal)
    result = {Type::kDecimal, value.type.precision - value.type.scale + std::min(value.type.scale, 1)};
  return Make(result, Format("CAST({}($1) AS {})", call.name, DuckDbType(result)), {value});
}

Expr Modulo(const Call& call) {
  const Exprs values = call.Require({Arg::kAny, Arg::kAny});
  const Expr rest = Arithmetic(call.name == "div" ? "DIV" : "%", values[0], values[1], call.zone);
  if (call.name != "pmod") return rest;
  return Make(rest.type, "CASE WHEN $1 < 0 AND $2 > 0 THEN CAST($1 + $2 AS $3) ELSE $1 END",
              {rest, Cast(values[1], CommonType(values)), Verbatim(DuckDbType(rest.type))});
}

Expr TryArithmetic(const Call& call) {
  Exprs values = call.Require({Arg::kAny, Arg::kAny});
  if (call.name == "try_divide" || call.name == "try_mod") {
    values = call.Require({Arg::kNumber, Arg::kNumber});
    const Expr quotient = Arithmetic(call.name == "try_mod" ? "%" : "/", values[0], values[1], call.zone);
    return Make(quotient.type, "CASE WHEN $1 <> 0 THEN $2 END", {values[1], quotient});
  }
  const char* op = call.name == "try_add" ? "+" : "*";
  if (call.name == "try_subtract") op = "-";
  const Expr result = Arithmetic(op, values[0], values[1], call.zone);
  if (result.kind() == Type::kDecimal) Unsupported(Format("{} of decimals", call.name));
  if (!result.type.is_integer()) return result;
  return Make(result.type, Format("TRY_CAST(CAST($1 AS HUGEINT) {} $2 AS {})", op, DuckDbType(result.type)),
              Unify(values, call.zone));
}

Expr Bitwise(const Call& call) {
  const Exprs values = Unify(call.Require({Arg::kWholeNumber, Arg::kWholeNumber}), call.zone);
  return Make(values[0].type, call.name == "^" ? "xor($1, $2)" : Format("($1 {} $2)", call.name), values);
}

/// Java's shifts drop the bits that overflow, where DuckDB's raise an error. So the shift is done in 128
/// bits, on the value's unsigned bit pattern where that matters, and the result is wrapped back into the
/// signed range.
Expr Shift(const Call& call) {
  const Exprs values = call.Require({Arg::kWholeNumber, Arg::kInt});
  const int bits = values[0].kind() == Type::kLong ? 64 : 32;
  const Type type{bits == 64 ? Type::kLong : Type::kInteger};
  const std::string range = Format("(CAST(1 AS HUGEINT) << {})", bits);
  const std::string count = Format("($2 & {})", bits - 1);
  const std::string bit_pattern = Format("(($1 + {0}) % {0})", range);
  std::string shifted = Format("($1 >> {})", count);
  if (call.name == "<<" || call.name == "shiftleft")
    shifted = Format("({} * (CAST(1 AS HUGEINT) << {}))", bit_pattern, count);
  if (call.name == ">>>" || call.name == "shiftrightunsigned")
    shifted = Format("({} >> {})", bit_pattern, count);
  return Make(
      type, Format("CAST(({0} % {1} + {1} // 2) % {1} - {1} // 2 AS {2})", shifted, range, DuckDbType(type)),
      values);
}

constexpr auto kNumberSpecials = std::to_array<Special>({
    {"if iff nvl2", If},
    {"greatest least", Extreme},
    {"nullif", NullIf},
    {"boolean tinyint smallint int bigint float double decimal string binary date timestamp", CastNamed},
    {"round bround", Round},
    {"ceil ceiling floor", CeilOrFloor},
    {"mod pmod div", Modulo},
    {"try_add try_subtract try_multiply try_divide try_mod", TryArithmetic},
    {"& | ^", Bitwise},
    {"<< >> >>> shiftleft shiftright shiftrightunsigned", Shift},
    {"typeof", [](const Call& call) { return StringLiteral(Spelling(call.Require({Arg::kAny})[0].type)); }},
    {"raise_error",
     [](const Call& call) { return Make(Type::kVoid, "error($1)", call.Require({Arg::kString})); }},
    {"assert_true",
     [](const Call& call) {
       Exprs values = call.Require({Arg::kBoolean, Optional(Arg::kString)});
       values.push_back(StringLiteral(Format("'{}' is not true!", values[0].name)));
       return Make(Type::kVoid, "CASE WHEN $1 THEN NULL ELSE error($2) END", values);
     }},
});

}  // namespace

FunctionGroup NumberFunctions() { return {kNumberOverloads, kNumberSpecials}; }

}  // namespace upriver::dialect
