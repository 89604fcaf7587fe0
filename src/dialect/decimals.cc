#include <algorithm>

#include "dialect/engine_functions.h"
#include "dialect/expression.h"

// DuckDB divides decimals as doubles, and multiplies them only if every digit fits. So the engine has
// functions that give Spark's results.

namespace upriver::dialect {
namespace {

/// The pattern for a call of one of `kProductFunctions` or `kQuotientFunctions`.
std::string DecimalCall(std::string_view prefix, const Type& result) {
  // Only a result of 38 digits can overflow. DuckDB assumes that a function of ours never fails, and might
  // call it on rows that a condition rules out. It knows better if an argument holds an addition.
  const std::string_view plus = result.precision == 38 ? " + CAST(0 AS DECIMAL(1,0))" : "";
  return Format("{0}{1}_{2}($1{3}, $2{3})", prefix, result.precision, result.scale, plus);
}

/// The digits of a number as an integer.
Expr Unscaled(const Expr& value) {
  const Type& type = value.type;
  const std::string whole = type.precision + type.scale <= 38
                                ? Format("CAST($1 AS DECIMAL(38,{})) * CAST('1{}' AS DECIMAL(38,0))",
                                         type.scale, std::string(type.scale, '0'))
                                : "replace(CAST($1 AS VARCHAR), '.', '')";
  return Make(type, Format("CAST({} AS HUGEINT)", type.scale == 0 ? "$1" : whole), {value});
}

/// An integer literal counts only the digits that it has.
Type OperandType(const Expr& value) {
  if (!value.literal || !value.type.is_integer() || value.kind() == Type::kByte) return AsDecimal(value.type);
  return {Type::kDecimal,
          static_cast<int>(value.literal->size()) - (value.literal->starts_with('-') ? 1 : 0)};
}

}  // namespace

Expr DivideDecimals(const Expr& left, const Expr& right, const Type& result) {
  return Make(result, DecimalCall(kQuotientFunctions, result), {left, right});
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
    const Type result = BoundedDecimal(a.precision - a.scale + b.scale + scale, scale);
    return Divide(left, right, result, DecimalCall(kQuotientFunctions, result));
  }
  const int scale = op == "*" ? a.scale + b.scale : std::max(a.scale, b.scale);
  const auto [fewer, more] = std::minmax({a.precision - a.scale, b.precision - b.scale});
  const int precision = op == "*" ? a.precision + b.precision + 1 : scale + more + 1;
  const Type result = BoundedDecimal(op == "%" ? fewer + scale : precision, scale);
  if (op == "*" && precision > 18) return Make(result, DecimalCall(kProductFunctions, result), {left, right});
  // DuckDB does not widen a result past 18 digits unless an operand is that wide.
  const Type wide{Type::kDecimal, precision > 18 ? 38 : a.precision, a.scale};
  const std::string pattern = Format("CAST(CAST($1 AS {}) {} CAST($2 AS {}) AS {})", DuckDbType(wide), op,
                                     DuckDbType(b), DuckDbType(result));
  return op == "%" ? Divide(left, right, result, pattern) : Make(result, pattern, {left, right});
}

}  // namespace upriver::dialect
