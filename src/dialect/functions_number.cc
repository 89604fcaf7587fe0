#include <algorithm>
#include <array>

#include "dialect/functions.h"

// Mathematics, and the conditional and casting functions, which take any type.

namespace upriver::dialect {
namespace {

constexpr auto kNumberOverloads = std::to_array<Overload>({
    {"coalesce", "c*", '1', "coalesce($*)"},
    {"nvl ifnull", "cc", '1', "coalesce($*)"},
    {"isnull", "x", 'b', "$1 IS NULL"},
    {"isnotnull", "x", 'b', "$1 IS NOT NULL"},
    {"equal_null", "cc", 'b', "$1 IS NOT DISTINCT FROM $2"},
    {"zeroifnull", "n", '1', "coalesce($1, 0)"},
    {"nullifzero", "n", '1', "nullif($1, 0)"},
    {"isnan", "f", 'b', "coalesce(isnan($1), false)"},
    {"nanvl", "ff", 'f', "if(isnan($1), $2, $1)"},
    {"abs", "n", '1', "abs($1)"},
    {"negative", "n", '1', "- $1"},
    {"positive", "n", '1', "$1"},
    {"sign signum", "f", 'f', "if(isnan($1), $1, sign($1))"},
    {"rint", "f", 'f', "round_even($1, 0)"},
    {"sqrt", "f", 'f', "CASE WHEN $1 < 0 THEN 'nan' ELSE sqrt($1) END"},
    {"cbrt", "f", 'f', "cbrt($1)"},
    {"exp", "f", 'f', "exp($1)"},
    {"pow power", "ff", 'f', "pow($1, $2)"},
    {"ln log", "f", 'f', "CASE WHEN $1 > 0 THEN ln($1) END"},
    {"log", "ff", 'f', "CASE WHEN $1 > 0 AND $2 > 0 THEN ln($2) / ln($1) END"},
    {"log10", "f", 'f', "CASE WHEN $1 > 0 THEN log10($1) END"},
    {"log2", "f", 'f', "CASE WHEN $1 > 0 THEN ln($1) / ln(2) END"},
    {"hypot", "ff", 'f', "sqrt($1 * $1 + $2 * $2)"},
    {"factorial", "i", 'l', "CASE WHEN $1 BETWEEN 0 AND 20 THEN factorial($1) END"},
    {"pi", "", 'f', "pi()"},
    {"e", "", 'f', "exp(1)"},
    {"sin", "f", 'f', "sin($1)"},
    {"cos", "f", 'f', "cos($1)"},
    {"tan", "f", 'f', "tan($1)"},
    {"cot", "f", 'f', "1 / tan($1)"},
    {"asin", "f", 'f', "CASE WHEN abs($1) > 1 THEN 'nan' ELSE asin($1) END"},
    {"acos", "f", 'f', "CASE WHEN abs($1) > 1 THEN 'nan' ELSE acos($1) END"},
    {"atan", "f", 'f', "atan($1)"},
    {"atan2", "ff", 'f', "atan2($1, $2)"},
    {"sinh", "f", 'f', "sinh($1)"},
    {"cosh", "f", 'f', "cosh($1)"},
    {"tanh", "f", 'f', "tanh($1)"},
    {"degrees", "f", 'f', "degrees($1)"},
    {"radians", "f", 'f', "radians($1)"},
    {"rand random", "", 'f', "random()"},
    {"randn", "", 'f', "sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())"},
    {"~", "w", '1', "~ $1"},
    {"bit_count", "l", 'i', "bit_count($1)"},
    {"bin", "l", 's', "bin($1)"},
    {"width_bucket", "fffl", 'l',
     "CASE WHEN $4 > 0 AND $2 <> $3 THEN least(greatest(floor($4 * ($1 - $2) / ($3 - $2)) + 1, 0), $4 + 1) + "
     "0 * $1 END"},
});

Expr If(const Call& call) {
  if (call.name == "nvl2") {
    const Exprs values = call.Require("xcc");
    return Make(values[1].type, "CASE WHEN $1 IS NOT NULL THEN $2 ELSE $3 END", values);
  }
  const Exprs values = call.Require("bcc");
  return Make(values[1].type, "CASE WHEN $1 THEN $2 ELSE $3 END", values);
}

Expr Extreme(const Call& call) {
  const Exprs values = call.Require("cc*");
  if (!values[0].type.is_nested()) return Make(values[0].type, call.name + "($*)", values);
  return CallFunction(
      {call.name == "least" ? "array_min" : "array_max", {CallFunction({"array", values, call.zone})}});
}

Expr NullIf(const Call& call) {
  const Exprs values = call.Require("xx");
  return Let(values[0], [&](const Expr& value) {
    return Make(value.type, "CASE WHEN $1 THEN NULL ELSE $2 END",
                {ApplyOperator("=", {value, values[1]}, call.zone), value});
  });
}

Expr CastNamed(const Call& call) {
  Cursor name(call.name);
  return Cast(call.Require("x")[0], TakeType(name).type, &call.zone);
}

Expr Round(const Call& call) {
  const Exprs values = call.Require("n|i");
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
  const Expr value = call.Require("n")[0];
  if (value.type.is_integer()) return Cast(value, Type::kLong);
  Type result{Type::kLong};
  if (value.kind() == Type::kDecimal)
    result = {Type::kDecimal, value.type.precision - value.type.scale + std::min(value.type.scale, 1)};
  return Make(result, Format("CAST({}($1) AS {})", call.name, DuckDbType(result)), {value});
}

Expr Modulo(const Call& call) {
  const Exprs values = call.Require("xx");
  const Expr rest = Arithmetic(call.name == "div" ? "DIV" : "%", values[0], values[1], call.zone);
  if (call.name != "pmod") return rest;
  return Make(rest.type, "CASE WHEN $1 < 0 AND $2 > 0 THEN CAST($1 + $2 AS $3) ELSE $1 END",
              {rest, Cast(values[1], CommonType(values)), Verbatim(DuckDbType(rest.type))});
}

Expr TryArithmetic(const Call& call) {
  Exprs values = call.Require("xx");
  if (call.name == "try_divide" || call.name == "try_mod") {
    values = call.Require("nn");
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
  const Exprs values = Unify(call.Require("ww"), call.zone);
  return Make(values[0].type, call.name == "^" ? "xor($1, $2)" : Format("($1 {} $2)", call.name), values);
}

Expr Shift(const Call& call) {
  const Exprs values = call.Require("wi");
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
    {"typeof", [](const Call& call) { return StringLiteral(Spelling(call.Require("x")[0].type)); }},
    {"raise_error", [](const Call& call) { return Make(Type::kVoid, "error($1)", call.Require("s")); }},
    {"assert_true",
     [](const Call& call) {
       Exprs values = call.Require("b|s");
       values.push_back(StringLiteral(Format("'{}' is not true!", values[0].name)));
       return Make(Type::kVoid, "CASE WHEN $1 THEN NULL ELSE error($2) END", values);
     }},
});

}  // namespace

FunctionGroup NumberFunctions() { return {kNumberOverloads, kNumberSpecials}; }

}  // namespace upriver::dialect
