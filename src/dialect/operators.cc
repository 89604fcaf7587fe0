#include <algorithm>
#include <map>

#include "dialect/expression.h"
#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

const std::map<std::string_view, std::string_view> kComparisons = {
    {"=", "($1 = $2)"},
    {"<>", "($1 <> $2)"},
    {"<", "($1 < $2)"},
    {"<=", "($1 <= $2)"},
    {">", "($1 > $2)"},
    {">=", "($1 >= $2)"},
    {"<=>", "($1 IS NOT DISTINCT FROM $2)"},
    {"BETWEEN", "($1 BETWEEN $2 AND $3)"},
};

[[noreturn]] void Mismatch(std::string_view op, const Expr& left, const Expr& right) {
  throw Problem(Format("{} does not apply to {} and {}", op, Spelling(left.type), Spelling(right.type)),
                "CAST one of them");
}

/// An integer literal counts only the digits that it has.
Type OperandDecimal(const Expr& value) {
  if (!value.literal || !value.type.is_integer() || value.kind() == Type::kByte) return AsDecimal(value.type);
  return {Type::kDecimal,
          static_cast<int>(value.literal->size()) - (value.literal->starts_with('-') ? 1 : 0)};
}

Expr NonZero(const Expr& divisor) {
  if (divisor.literal && divisor.literal->find_first_of("123456789") < divisor.literal->find('e'))
    return divisor;
  return Make(divisor.type,
              "CASE WHEN $1 = 0 THEN error('division by zero; try_divide gives NULL for it') ELSE $1 END",
              {divisor});
}

/// Spark looks at the divisor only if the dividend is not NULL.
Expr Divide(const Expr& left, const Expr& right, const Type& result, std::string_view pattern) {
  if (NonZero(right).sql == right.sql) return Make(result, pattern, {left, right});
  return Make(
      result,
      Format("CASE WHEN $2 = 0 AND $1 IS NOT NULL THEN error('division by zero; try_divide gives NULL "
             "for it') ELSE {} END",
             pattern),
      {left, right});
}

std::string Unscaled(std::string_view operand, const Type& type) {
  if (type.scale == 0) return Format("CAST({} AS HUGEINT)", operand);
  return Format("CAST(replace(CAST({} AS VARCHAR), '.', '') AS HUGEINT)", operand);
}

std::string PowerOfTen(int exponent) {
  return Format("CAST('1{}' AS HUGEINT)", std::string(std::max(exponent, 0), '0'));
}

Expr DecimalArithmetic(std::string_view op, const Expr& left, const Expr& right) {
  const Type a = OperandDecimal(left);
  const Type b = OperandDecimal(right);
  if (op == "/") {
    const int scale = std::max(6, a.scale + b.precision + 1);
    return DivideDecimals(left, right, BoundedDecimal(a.precision - a.scale + b.scale + scale, scale));
  }
  const int scale = op == "*" ? a.scale + b.scale : std::max(a.scale, b.scale);
  const auto [fewer, more] = std::minmax({a.precision - a.scale, b.precision - b.scale});
  const int precision = op == "*" ? a.precision + b.precision + 1 : scale + more + 1;
  const Type result = BoundedDecimal(op == "%" ? fewer + scale : precision, scale);
  if (scale > 38) Unsupported("a product with more than 38 decimals", "CAST the factors to fewer decimals");
  // DuckDB does not widen a result past 18 digits unless an operand is that wide.
  const std::string wide = precision > 18 ? Format("CAST($1 AS DECIMAL(38,{}))", a.scale)
                                          : Format("CAST($1 AS {})", DuckDbType(a));
  const std::string pattern =
      Format("CAST({} {} CAST($2 AS {}) AS {})", wide, op, DuckDbType(b), DuckDbType(result));
  return op == "%" ? Divide(left, right, result, pattern) : Make(result, pattern, {left, right});
}

Expr TimeArithmetic(std::string_view op, Expr left, Expr right, const Zone& zone) {
  const bool adds = op == "+" || op == "-";
  const std::string pattern = Format("($1 {} $2)", op);
  if ((op == "+" && (IsTemporal(right.type) || right.kind() == Type::kString) && !IsTemporal(left.type)) ||
      (op == "*" && IsInterval(right.type))) {
    std::swap(left, right);
  }
  if (adds && (left.kind() == Type::kVoid || right.kind() == Type::kVoid)) {
    return Cast(NullLiteral(), CommonType(left.type, right.type));
  }
  if (IsInterval(left.type)) {
    if (adds && IsInterval(right.type))
      return Make(CommonType(left.type, right.type), pattern, {left, right});
    if ((op == "*" || op == "/") && right.type.is_numeric()) {
      const Expr factor = Cast(op == "/" ? NonZero(right) : right, Type::kDouble);
      if (UnitOf(left.type) == IntervalUnit::kMonths) {
        return Make(left.type,
                    Format("to_months(CAST(round((year($1) * 12 + month($1)) {} $2) AS INTEGER))", op),
                    {left, factor});
      }
      return Make(
          IntervalType(IntervalUnit::kTime),
          Format("(make_timestamp(CAST(round(epoch_us($1) {} $2) AS BIGINT)) - TIMESTAMP 'epoch')", op),
          {left, factor});
    }
  } else if (adds && IsInterval(right.type)) {
    if (left.kind() == Type::kString)
      return Cast(TimeArithmetic(op, Cast(left, Type::kTimestamp, &zone), right, zone), Type::kString);
    if (left.kind() == Type::kDate && UnitOf(right.type) != IntervalUnit::kTime) {
      return Make(left.type, Format("CAST({} AS DATE)", pattern), {left, right});
    }
    if (left.kind() == Type::kDate) left = Cast(left, Type::kTimestamp);
    if (IsTimestamp(left.type)) return Make(left.type, pattern, {left, right});
  } else if (adds && left.kind() == Type::kDate && right.type.is_integer()) {
    return Make(left.type, pattern, {left, Cast(right, Type::kInteger)});
  } else if (op == "-" && !left.type.is_numeric() && !right.type.is_numeric()) {
    const Exprs both = Unify({left, right}, zone);
    return Make(IntervalType(both[0].kind() == Type::kDate ? IntervalUnit::kDays : IntervalUnit::kTime),
                "(CAST($1 AS TIMESTAMP) - CAST($2 AS TIMESTAMP))", both);
  }
  Mismatch(op, left, right);
}

Expr Like(std::string_view op, const Exprs& operands) {
  const Expr text = Cast(operands[0], Type::kString);
  const Expr pattern = Cast(operands[1], Type::kString);
  const std::string escape = operands.size() > 2 ? ConstantText(operands[2], "an escape character") : "\\";
  // Without ESCAPE, DuckDB turns a prefix into a range, by which files are skipped.
  const bool plain = pattern.literal && pattern.literal->find(escape) == std::string::npos;
  return Make(Type::kBoolean, Format("($1 {} $2{})", op, plain ? "" : " ESCAPE $3"),
              {text, pattern, StringLiteral(escape)});
}

Expr Signed(std::string_view op, const Expr& operand) {
  const bool text = operand.kind() == Type::kString || operand.kind() == Type::kVoid;
  const Expr value = text ? Cast(operand, Type::kDouble) : operand;
  if (!value.type.is_numeric() && !IsInterval(value.type)) {
    throw Problem(Format("{} does not apply to {}", op, Spelling(value.type)));
  }
  return Make(value.type, op == "-" ? "(- $1)" : "$1", {value});
}

Expr Translate(std::string_view op, const Exprs& operands, const Zone& zone) {
  if (op == "AND" || op == "OR" || op == "NOT" || op == "IS TRUE" || op == "IS FALSE") {
    Exprs conditions;
    for (const Expr& operand : operands) conditions.push_back(Condition(operand));
    if (operands.size() > 1)
      return {Format("({})", JoinSql(conditions, Format(" {} ", op))), {Type::kBoolean}};
    return Make(Type::kBoolean, op == "NOT" ? "(NOT $1)" : Format("($1 {})", op), conditions);
  }
  if (op == "IS NULL" || op == "IS NOT NULL") return Make(Type::kBoolean, Format("($1 {})", op), operands);
  if (kComparisons.contains(op)) return Make(Type::kBoolean, kComparisons.at(op), Comparable(operands, zone));
  if (op == "IN") {
    const Exprs values = Comparable(operands, zone);
    return {Format("({} IN ({}))", values[0].sql, JoinSql({values.begin() + 1, values.end()})),
            {Type::kBoolean}};
  }
  if (op == "LIKE" || op == "ILIKE") return Like(op, operands);
  if (op == "+" || op == "-" || op == "*" || op == "/" || op == "%" || op == "DIV") {
    return operands.size() == 1 ? Signed(op, operands[0]) : Arithmetic(op, operands[0], operands[1], zone);
  }
  return CallFunction({Lower(op), operands, zone});
}

std::string NameOf(std::string_view op, const Exprs& operands) {
  const std::string& first = operands[0].name;
  if (op == "[]") return Format("{}[{}]", first, operands[1].name);
  if (op.starts_with("IS ")) return Format("({} {})", first, op);
  if (operands.size() == 1) return op == "~" ? "~" + first : Format("({} {})", op, first);
  if (op == "IN") return Format("({} IN ({}))", first, JoinNames({operands.begin() + 1, operands.end()}));
  if (op == "<>") return Format("(NOT ({} = {}))", first, operands[1].name);
  if (op == "LIKE") return Format("{} LIKE {}", first, operands[1].name);
  if (op == "BETWEEN" || op == "ILIKE") return Format("{}({})", Lower(op), JoinNames(operands));
  if (op == "RLIKE") return Format("RLIKE({})", JoinNames(operands));
  std::string name = std::string(operands.size() - 1, '(') + first;
  for (std::size_t i = 1; i < operands.size(); ++i)
    name += Format(" {} {})", op == "DIV" ? "div" : op, operands[i].name);
  return name;
}

}  // namespace

Expr DivideDecimals(const Expr& left, const Expr& right, const Type& result) {
  // DuckDB divides decimals as doubles. This divides integers, to one more decimal than is kept.
  const int scale = std::min(result.scale + 1, 38);
  const int shift = scale - left.type.scale + right.type.scale;
  return Divide(
      left, right, result,
      Format("CAST(CAST({} * {} // ({} * {}) AS DECIMAL(38,0)) * CAST('1e-{}' AS DECIMAL({},{})) AS {})",
             Unscaled("$1", left.type), PowerOfTen(shift), Unscaled("$2", right.type), PowerOfTen(-shift),
             scale, scale, scale, DuckDbType(result)));
}

Expr Arithmetic(std::string_view op, Expr left, Expr right, const Zone& zone) {
  if (IsTemporal(left.type) || IsTemporal(right.type) || IsInterval(left.type) || IsInterval(right.type)) {
    return TimeArithmetic(op, left, right, zone);
  }
  Type common = CommonType(left.type, right.type);
  if (common.kind == Type::kVoid) common = {op == "DIV" ? Type::kLong : Type::kDouble};
  if (!common.is_numeric() || (op == "DIV" && common.is_float())) Mismatch(op, left, right);
  if (!left.type.is_numeric()) left = Cast(left, common);
  if (!right.type.is_numeric()) right = Cast(right, common);
  if (common.kind == Type::kDecimal) {
    if (op != "DIV") return DecimalArithmetic(op, left, right);
    return Divide(Cast(left, common), Cast(right, common), {Type::kLong},
                  Format("CAST({} // {} AS BIGINT)", Unscaled("$1", common), Unscaled("$2", common)));
  }
  if (op == "/" || op == "DIV") common = {op == "/" ? Type::kDouble : Type::kLong};
  const std::string pattern = Format("($1 {} $2)", op == "DIV" ? "//" : op);
  if (op == "+" || op == "-" || op == "*")
    return Make(common, pattern, {Cast(left, common), Cast(right, common)});
  return Divide(Cast(left, common), Cast(right, common), common, pattern);
}

Expr ApplyOperator(std::string_view op, const Exprs& operands, const Zone& zone) {
  Expr result = Translate(op, operands, zone);
  result.name = NameOf(op, operands);
  return result;
}

}  // namespace upriver::dialect
