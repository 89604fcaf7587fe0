#include <algorithm>
#include <map>

#include "dialect/collations.h"
#include "dialect/expression.h"
#include "dialect/functions.h"
#include "protocol/carried_types.h"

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
      const bool months = UnitOf(left.type) == IntervalUnit::kMonths;
      const Expr amount = Make(Type::kLong, months ? "(year($1) * 12 + month($1))" : "epoch_us($1)", {left});
      return Make(months ? left.type : IntervalType(IntervalUnit::kTime),
                  months ? "to_months(CAST(round($1) AS INTEGER))"
                         : "(make_timestamp(CAST(round($1) AS BIGINT)) - TIMESTAMP 'epoch')",
                  {Arithmetic(op, amount, Cast(right, Type::kDouble), zone)});
    }
  } else if (adds && IsInterval(right.type)) {
    if (left.kind() == Type::kString)
      return Cast(TimeArithmetic(op, Cast(left, Type::kTimestamp, &zone), right, zone), Type::kString);
    if (left.kind() == Type::kDate && UnitOf(right.type) != IntervalUnit::kTime) {
      return Make(left.type, Format("CAST({} AS DATE)", pattern), {left, right});
    }
    if (left.kind() == Type::kDate) left = Cast(left, Type::kTimestamp, &zone);
    if (left.kind() == Type::kTimestamp && MayRepeatTimes(zone))
      return AddInterval(left, InWholeDays(op == "-" ? Make(right.type, "(- $1)", {right}) : right), zone);
    if (IsTimestamp(left.type)) return Make(left.type, pattern, {left, right});
  } else if (adds && left.kind() == Type::kDate && right.type.is_integer()) {
    // A table's interval is a number here, but not one of days.
    if (IsCarried(right.type))
      Unsupported(Format("date arithmetic with a column of type {}", TypeName(right.type)),
                  Format("upriver gives it as {}", CarriedForm(right.type)));
    return Make(left.type, pattern, {left, Cast(right, Type::kInteger)});
  } else if (op == "-" && !left.type.is_numeric() && !right.type.is_numeric()) {
    const Exprs both = Unify({left, right}, zone);
    return Make(IntervalType(both[0].kind() == Type::kDate ? IntervalUnit::kDays : IntervalUnit::kTime),
                "(CAST($1 AS TIMESTAMP) - CAST($2 AS TIMESTAMP))", both);
  }
  Mismatch(op, left, right);
}

Expr Like(std::string_view op, const Exprs& operands) {
  Expr text = Cast(operands[0], Type::kString);
  Expr pattern = Cast(operands[1], Type::kString);
  const std::string escape = operands.size() > 2 ? ConstantText(operands[2], "an escape character") : "\\";
  // Without ESCAPE, DuckDB turns a prefix into a range, by which files are skipped.
  const bool plain = pattern.literal && pattern.literal->find(escape) == std::string::npos;
  // DuckDB's own ILIKE lowers one letter for one, and so differs in İ and in a final Σ.
  if (op == "ILIKE") {
    text = CallFunction({"lower", {text}});
    pattern = CallFunction({"lower", {pattern}});
  }
  return Make(Type::kBoolean, plain ? "($1 LIKE $2)" : "($1 LIKE $2 ESCAPE $3)",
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

/// From an OR of ANDs, DuckDB derives a filter for each column, in time that grows with the square of the
/// terms. So a long one goes in groups, each in a `coalesce` that changes no value but that DuckDB does not
/// look through.
Exprs InGroups(const Exprs& terms) {
  constexpr std::size_t kGroupSize = 16;
  constexpr std::size_t kMostUngrouped = 64;
  const auto has_and = [](const Expr& term) { return term.sql.find(" AND ") != std::string::npos; };
  if (terms.size() <= kMostUngrouped || std::ranges::none_of(terms, has_and)) return terms;
  Exprs groups;
  for (auto first = terms.begin(); first != terms.end();) {
    const auto last = std::ranges::next(first, kGroupSize, terms.end());
    groups.push_back({Format("coalesce({}, NULL)", JoinSql({first, last}, " OR ")), {Type::kBoolean}});
    first = last;
  }
  return groups;
}

Expr Translate(std::string_view op, const Exprs& operands, const Zone& zone) {
  if (op == "AND" || op == "OR" || op == "NOT" || op == "IS TRUE" || op == "IS FALSE") {
    Exprs conditions;
    for (const Expr& operand : operands) conditions.push_back(Condition(operand));
    if (op == "OR") conditions = InGroups(conditions);
    if (operands.size() > 1)
      return {Format("({})", JoinSql(conditions, Format(" {} ", op))), {Type::kBoolean}};
    return Make(Type::kBoolean, op == "NOT" ? "(NOT $1)" : Format("($1 {})", op), conditions);
  }
  if (op == "IS NULL" || op == "IS NOT NULL") return Make(Type::kBoolean, Format("($1 {})", op), operands);
  if (kComparisons.contains(op)) {
    Exprs values = Comparable(operands, zone);
    if (op != "=" && op != "<>" && op != "<=>") std::ranges::transform(values, values.begin(), SortKey);
    return Make(Type::kBoolean, kComparisons.at(op), values);
  }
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

Expr Divide(const Expr& left, const Expr& right, const Type& result, std::string_view pattern) {
  // A literal is not zero if some digit before its exponent is not.
  if (right.literal && right.literal->find_first_of("123456789") < right.literal->find('e'))
    return Make(result, pattern, {left, right});
  return Make(result,
              Format("CASE WHEN $2 = 0 AND $1 IS NOT NULL THEN error('division by zero; try_divide gives "
                     "NULL for it') ELSE {} END",
                     pattern),
              {left, right});
}

// Each part of the value gets a flag before it that is false for NULL. The flags decide before DuckDB
// compares a NULL with anything but another NULL.
Expr SortKey(const Expr& value) {
  if (value.kind() == Type::kVariant)
    throw Problem("variants have no order", "cast it first, as in v:price::double");
  const auto flagged = [](const Expr& part) {
    return Format("{} IS NOT NULL, {}", part.sql, SortKey(part).sql);
  };
  if (value.kind() == Type::kArray) {
    return Make(value.type, "list_transform($1, lambda _e: row($2))",
                {value, Verbatim(flagged({"_e", ElementOf(value.type)}))});
  }
  if (!IsStruct(value.type)) return value;
  return Let(value, [&](const Expr& row) {
    std::vector<std::string> parts(row.type.fields.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = flagged(FieldAt(row, i));
    return Make(row.type, "CASE WHEN $1 IS NOT NULL THEN row($2) END", {row, Verbatim(Join(parts))});
  });
}

Expr InWholeDays(const Expr& interval) {
  constexpr std::string_view kMonths = "to_months(CAST(year($1) * 12 + month($1) AS INTEGER))";
  return Make(interval.type,
              Format("({0} + (make_timestamp(epoch_us($1 - {0})) - TIMESTAMP 'epoch'))", kMonths),
              {interval});
}

// Nested elements are paired with their keys, sorted as pairs, and taken out again.
Expr SortedArray(const Expr& array, std::string_view order) {
  const Expr element{"_k", ElementOf(array.type)};
  if (!element.type.is_nested()) return Make(array.type, Format("list_sort($1, {})", order), {array});
  return Make(array.type,
              Format("list_transform(list_sort(list_transform($1, lambda _k: CASE WHEN _k IS NOT NULL THEN "
                     "row($2, _k) END), {}), lambda _k: _k[2])",
                     order),
              {array, SortKey(element)});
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
  if (common.kind == Type::kDecimal) return DecimalArithmetic(op, left, right);
  if (op == "/" || op == "DIV") common = {op == "/" ? Type::kDouble : Type::kLong};
  const std::string pattern = Format("($1 {} $2)", op == "DIV" ? "//" : op);
  if (op == "+" || op == "-" || op == "*")
    return Make(common, pattern, {Cast(left, common), Cast(right, common)});
  return Divide(Cast(left, common), Cast(right, common), common, pattern);
}

Expr ApplyOperator(std::string_view op, const Exprs& operands, const Zone& zone) {
  Expr result = Translate(op, operands, zone);
  result.name = NameOf(op, operands);
  InheritCollation(result, operands);
  return result;
}

}  // namespace upriver::dialect
