#include <algorithm>

#include "dialect/expression.h"

// DuckDB divides decimals as doubles, and multiplies them only if every digit fits. Spark's results are
// worked out here in 128-bit integers, to one more decimal than is kept, and then rounded by a cast.

namespace upriver::dialect {
namespace {

std::string PowerOfTen(int exponent) {
  return Format("CAST('1{}' AS HUGEINT)", std::string(std::max(exponent, 0), '0'));
}

/// The digits of a number as an integer.
Expr Unscaled(const Expr& value) {
  const Type& type = value.type;
  const std::string whole = type.precision + type.scale <= 38
                                ? Format("CAST($1 AS DECIMAL(38,{})) * CAST({} AS DECIMAL(38,0))", type.scale,
                                         PowerOfTen(type.scale))
                                : "replace(CAST($1 AS VARCHAR), '.', '')";
  return Make(type, Format("CAST({} AS HUGEINT)", type.scale == 0 ? "$1" : whole), {value});
}

std::string Rescaled(const std::string& digits, int scale, const Type& result) {
  return Format("CAST(CAST({0} AS DECIMAL(38,0)) * CAST('0.{1}1' AS DECIMAL({2},{2})) AS {3})", digits,
                std::string(scale - 1, '0'), scale, DuckDbType(result));
}

/// An integer literal counts only the digits that it has.
Type OperandType(const Expr& value) {
  if (!value.literal || !value.type.is_integer() || value.kind() == Type::kByte) return AsDecimal(value.type);
  return {Type::kDecimal,
          static_cast<int>(value.literal->size()) - (value.literal->starts_with('-') ? 1 : 0)};
}

/// Splits each factor in two, so that the digits to be dropped never have to fit beside the rest.
Expr LongProduct(const Expr& left, const Expr& right, const Type& result) {
  const int scale = std::min(result.scale + 1, 38);
  const int dropped = left.type.scale + right.type.scale - scale;
  const int half = std::min((dropped + 1) / 2, 18);
  const std::string digits = Format(
      "((($1 % {0}) * ($2 % {0}) // {0} + ($1 // {0}) * ($2 % {0}) + ($1 % {0}) * ($2 // {0})) // {1} + "
      "($1 // {0}) * ($2 // {0}) * {2}) // {3}",
      PowerOfTen(half), PowerOfTen(std::min(dropped - half, half)), PowerOfTen(2 * half - dropped),
      PowerOfTen(dropped - 2 * half));
  return Make(result, Rescaled(digits, scale, result), {Unscaled(left), Unscaled(right)});
}

}  // namespace

Expr DivideDecimals(const Expr& left, const Expr& right, const Type& result) {
  const int scale = std::min(result.scale + 1, 38);
  int shift = scale - left.type.scale + right.type.scale;
  std::string digits = Format("$1 * {} // $2 // {}", PowerOfTen(shift), PowerOfTen(-shift));
  if (shift > 0 && AsDecimal(left.type).precision + shift > 38) {
    // The shifted dividend would not fit in 128 bits, so this is long division. Each step brings down as many
    // zeros as fit beside the remainder, and the state is the list of the quotient, the remainder and the
    // divisor.
    const int step = std::max(38 - AsDecimal(right.type).precision, 2);
    std::string steps = "[1]";
    for (; shift > 0; shift -= step) steps += Format(", [{}]", PowerOfTen(std::min(shift, step)));
    digits = Format(
        "list_reduce([[0, $1, $2], {}], lambda _q, _m: [_q[1] * _m[1] + _q[2] * _m[1] // _q[3], _q[2] * "
        "_m[1] % _q[3], _q[3]])[1]",
        steps);
  }
  Expr divisor = Unscaled(right);
  divisor.literal = right.literal;
  return Divide(Unscaled(left), divisor, result, Rescaled(digits, scale, result));
}

Expr DecimalArithmetic(std::string_view op, const Expr& left, const Expr& right) {
  const Type a = OperandType(left);
  const Type b = OperandType(right);
  if (op == "DIV") {
    const Type common = CommonType(a, b);
    return Divide(Unscaled(Cast(left, common)), Unscaled(Cast(right, common)), {Type::kLong},
                  "CAST($1 // $2 AS BIGINT)");
  }
  if (op == "/") {
    const int scale = std::max(6, a.scale + b.precision + 1);
    return DivideDecimals(left, right, BoundedDecimal(a.precision - a.scale + b.scale + scale, scale));
  }
  const int scale = op == "*" ? a.scale + b.scale : std::max(a.scale, b.scale);
  const auto [fewer, more] = std::minmax({a.precision - a.scale, b.precision - b.scale});
  const int precision = op == "*" ? a.precision + b.precision + 1 : scale + more + 1;
  const Type result = BoundedDecimal(op == "%" ? fewer + scale : precision, scale);
  if (op == "*" && result.scale < scale) return LongProduct(left, right, result);
  // DuckDB does not widen a result past 18 digits unless an operand is that wide.
  const Type wide{Type::kDecimal, precision > 18 ? 38 : a.precision, a.scale};
  const std::string pattern = Format("CAST(CAST($1 AS {}) {} CAST($2 AS {}) AS {})", DuckDbType(wide), op,
                                     DuckDbType(b), DuckDbType(result));
  return op == "%" ? Divide(left, right, result, pattern) : Make(result, pattern, {left, right});
}

}  // namespace upriver::dialect
