#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "dialect/translate.h"

namespace upriver::dialect {

/// A translated expression.
struct Expr {
  /// DuckDB text that can stand as an operand anywhere, and whose type is `DuckDbType(type)`.
  std::string sql;
  Type type;
  /// What Spark calls a column that holds it.
  std::string name;
  /// The text of a literal other than NULL.
  std::optional<std::string> literal;
  /// The n of a CHAR(n) column, whose values have spaces up to that length.
  std::int64_t padded_length = 0;
  /// The name of a column with a collation, if the strings in this value come from one.
  std::string collated_column;

  Type::Kind kind() const { return type.kind; }
};
using Exprs = std::vector<Expr>;

/// An error that has yet to be given its place in the user's text.
class Problem : public Error {
 public:
  explicit Problem(const std::string& message, std::string hint = {}, ErrorCode code = ErrorCode::kSql)
      : Error(code, message, std::move(hint)) {}
};
[[noreturn]] void Unsupported(std::string_view what, std::string hint = {});

/// No table holds an interval, so `Type` has no kind for one. Here it is a struct without fields, whose
/// precision is its finest unit.
enum class IntervalUnit { kNone, kMonths, kDays, kTime };
Type IntervalType(IntervalUnit unit);
IntervalUnit UnitOf(const Type& type);
inline bool IsInterval(const Type& type) { return UnitOf(type) != IntervalUnit::kNone; }
inline bool IsStruct(const Type& type) { return type.kind == Type::kStruct && !IsInterval(type); }
inline bool IsTimestamp(const Type& type) {
  return type.kind == Type::kTimestamp || type.kind == Type::kTimestampNtz;
}
inline bool IsTemporal(const Type& type) { return type.kind == Type::kDate || IsTimestamp(type); }
/// Whether it is a boolean, a number, a string, binary data, a date or a timestamp.
inline bool IsPlainValue(const Type& type) {
  return type.kind == Type::kBoolean || type.is_numeric() || type.kind == Type::kString ||
         type.kind == Type::kBinary || IsTemporal(type);
}
/// Whether it is a variant, or has one inside it.
bool HasVariant(const Type& type);
inline const Type& ElementOf(const Type& array) { return array.fields[0].type; }
/// For messages.
std::string Spelling(const Type& type);
/// Reads DuckDB's spelling. `exact` is cleared if a value must be cast to have the type returned.
Type ParseDuckDbType(std::string_view text, bool& exact);

/// Replaces $1 to $9 with the arguments, and $* with all of them. An argument that is long or random is
/// evaluated once however often it is named. `pattern` must hold none of the user's text: see `Verbatim`.
std::string Fill(std::string_view pattern, const Exprs& arguments);
/// Like `Fill`, but the arguments are always written in place.
std::string Substitute(std::string_view pattern, const Exprs& arguments);
Expr Make(Type type, std::string_view pattern, const Exprs& arguments);
Expr Make(Type::Kind kind, std::string_view pattern, const Exprs& arguments);
/// An argument of `Fill` that is no value, such as a type or a lambda.
Expr Verbatim(std::string sql);
/// Gives `body` a stand-in for `value` that it may use any number of times.
Expr Let(const Expr& value, const std::function<Expr(const Expr&)>& body);
bool IsRandom(const Expr& value);
std::string JoinSql(const Exprs& values, std::string_view separator = ", ");
std::string JoinNames(const Exprs& values, std::string_view separator = ", ");

// literals.cc

Expr NullLiteral();
Expr BooleanLiteral(bool value);
Expr StringLiteral(const std::string& text);
Expr IntegerLiteral(std::int64_t value);
/// With its sign and suffix.
Expr NumberLiteral(std::string_view text);
Expr BinaryLiteral(std::string_view hex);
/// Nothing unless the text is a date or a time.
std::optional<Expr> TimeLiteral(std::string_view text, Type::Kind kind, const Zone& zone);
Expr InstantLiteral(std::int64_t micros);
/// From amounts and units in turn, such as {"1", "day", "2", "hours"}.
Expr IntervalLiteral(const std::vector<std::string>& words);
/// From text such as '1 12:30', with the units before and after TO.
Expr IntervalLiteral(std::string_view text, std::string_view first_unit, std::string_view last_unit);
bool IsIntervalUnit(std::string_view word);
/// The literal that an argument must be.
const std::string& ConstantText(const Expr& value, std::string_view what);
std::int64_t ConstantInteger(const Expr& value, std::string_view what);

// casts.cc

enum class OnFailure { kRaise, kNull };
/// Spark's CAST. Without a zone, the engine reads literal timestamps.
Expr Cast(const Expr& value, const Type& to, const Zone* zone = nullptr,
          OnFailure failure = OnFailure::kRaise);
inline Expr Cast(const Expr& value, Type::Kind to, const Zone* zone = nullptr) {
  return Cast(value, Type{to}, zone);
}
/// Like `Cast`, but matches the fields of structs by name if both have the same names.
Expr Assign(const Expr& value, const Type& to, const Zone& zone);
/// A boolean, or an error if Spark would not take the value for one.
Expr Condition(const Expr& value);
/// Whether it is a region, where clocks may go back.
bool MayRepeatTimes(const Zone& zone);
/// The instant at a local time in the zone of that name. Of two, it is the earlier, unlike DuckDB's.
Expr InstantAt(const Expr& local, const Expr& zone);
/// A timestamp plus an interval. Months and days move the calendar in `zone`, and the rest is elapsed time.
/// In an hour that the clock shows twice, the result keeps the offset that it started with if it can.
Expr AddInterval(const Expr& time, const Expr& interval, const Zone& zone);
/// The year of a date or a local time as Java prints it with that many letters y: the year before 1 is 0, and
/// with four letters one that needs more digits has a plus sign.
Expr YearText(const Expr& time, int letters);
/// A column or a field, with what its declaration says about it.
Expr Declared(std::string sql, const Field& field);
/// The reverse, for a column of a query.
Field DeclarationOf(const Expr& column);
Expr FieldAt(const Expr& value, std::size_t index);
/// A struct whose fields take the names of the values.
Expr MakeStruct(const Exprs& fields);
/// The two arguments of an engine function that takes values of any type.
Exprs PackedWithSchema(Exprs values);
/// The name of the zone, or without one of the engine's.
Expr ZoneName(const Zone* zone);

// variant_casts.cc

Expr FromVariant(const Expr& value, const Type& to, const Zone* zone, OnFailure failure);
/// A struct or a map loses its order as an object, so Spark's CAST refuses it.
Expr ToVariant(const Expr& value, bool takes_objects);
Expr VariantAsJson(const Expr& variant, const Zone* zone = nullptr);
/// An array of each key and value of an object or an array. Any other value gives NULL.
Expr VariantMembers(const Expr& variant);

// coercion.cc

/// The narrowest type that Spark converts both to. Throws if there is none.
Type CommonType(const Type& a, const Type& b);
Type CommonType(const Exprs& values);
/// Casts all to their common type.
Exprs Unify(Exprs values, const Zone& zone);
/// Like `Unify`, but leaves out the casts that DuckDB makes alike, so that a filter stays plain.
Exprs Comparable(Exprs values, const Zone& zone);
/// The decimal that holds any value of an integer or decimal type.
Type AsDecimal(const Type& type);
/// Past 38 digits, gives up decimals as Spark does.
Type BoundedDecimal(int precision, int scale);

// operators.cc

/// `op` is a symbol or keywords in capitals, such as "+", "NOT" or "IS NULL".
Expr ApplyOperator(std::string_view op, const Exprs& operands, const Zone& zone);
/// One of + - * / % DIV.
Expr Arithmetic(std::string_view op, Expr left, Expr right, const Zone& zone);
/// Fills `pattern`, but raises an error if `right` is zero and `left` is not NULL.
Expr Divide(const Expr& left, const Expr& right, const Type& result, std::string_view pattern);
/// Spark holds days and time as one number, so every 24 hours of an interval are a day in the calendar.
Expr InWholeDays(const Expr& interval);
/// What to order a value by, since DuckDB puts a NULL inside an array or struct last, and Spark first.
Expr SortKey(const Expr& value);
/// `order` is the rest of the arguments of DuckDB's `list_sort`.
Expr SortedArray(const Expr& array, std::string_view order);

// decimals.cc

Expr DecimalArithmetic(std::string_view op, const Expr& left, const Expr& right);
/// The quotient of two exact numbers, rounded half up. It is NULL if `right` is zero.
Expr DivideDecimals(const Expr& left, const Expr& right, const Type& result);

}  // namespace upriver::dialect
