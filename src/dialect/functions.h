#pragma once

#include <map>
#include <span>

#include "dialect/expression.h"
#include "dialect/parameters.h"

// The functions that a query may call. Any other name is refused, so no text of the user's reaches one of
// DuckDB's that reads files or settings.

namespace upriver::dialect {

struct Lambda {
  std::size_t arity = 0;
  /// Translates the body, with these values for the parameters.
  std::function<Expr(const Exprs&)> apply;
};

struct Call {
  std::string name;  ///< In lower case.
  Exprs arguments;   ///< Without the lambdas.
  Zone zone;
  Time now;
  std::vector<Lambda> lambdas;
  /// A name for a lambda's variable that hides none in use. Any suffix may be added.
  std::string variable;

  // Of aggregates and window functions, in DuckDB's text.
  bool distinct = false;
  bool ignore_nulls = false;
  std::string filter;
  std::string window;
  Exprs order;  ///< The keys of WITHIN GROUP, each named for its direction.

  const Expr& operator[](std::size_t index) const { return arguments[index]; }
  std::size_t size() const { return arguments.size(); }
  /// Throws an error that shows the types of the arguments.
  [[noreturn]] void Mismatch() const;
  /// The arguments, converted for these parameters, if they fit.
  std::optional<Exprs> Match(const Parameters& parameters) const {
    return parameters.Convert(arguments, zone);
  }
  /// The same, but it is an error if they do not.
  Exprs Require(const Parameters& parameters) const;
};

/// The type of a function's result. "First" is the first argument, once it has been converted.
enum class Gives {
  kBoolean,
  kTinyint,
  kInt,
  kBigint,
  kDouble,
  kString,
  kBinary,
  kDate,
  kTimestamp,
  kLocalTime,
  kTypeOfFirst,
  kElementOfFirst,
  kArrayOfFirst,
};

/// A function that is one piece of DuckDB's SQL. Of several with one name, the first that fits is used.
struct Overload {
  std::string_view names;  ///< With spaces between them.
  Parameters takes;
  Gives gives;
  /// With `$1` for the first argument, and so on. An aggregate's also shows where the clauses of the call go.
  std::string_view sql;
};

/// A function that needs code of its own. It is tried if no overload of its name fits.
struct Special {
  std::string_view names;
  Expr (*translate)(const Call&);
};

struct FunctionGroup {
  std::span<const Overload> overloads;
  std::span<const Special> specials;
};
FunctionGroup AggregateFunctions();
FunctionGroup CollectionFunctions();
FunctionGroup HashFunctions();
FunctionGroup JsonFunctions();
FunctionGroup LambdaFunctions();
FunctionGroup NumberFunctions();
FunctionGroup RegexFunctions();
FunctionGroup TextFunctions();
FunctionGroup TimeFunctions();
FunctionGroup VariantFunctions();

Expr CallFunction(const Call& call);
/// The call, if it is of a string function that Spark applies to the bytes of its binary arguments.
std::optional<Expr> CallOnBytes(const Call& call);
/// Refuses a name that is none of our functions, and says whether it is one of Spark's.
[[noreturn]] void RefuseFunction(const std::string& name);
bool IsAggregate(std::string_view name);
/// Like `Fill`, but also puts the clauses of the call in place of `<distinct>`, `<ignore nulls>` and
/// `<filter and over>`. It refuses a clause for which the pattern has no place.
std::string FillAggregate(std::string_view pattern, const Call& call, const Exprs& arguments);

/// `explode` and its relatives.
bool IsGenerator(std::string_view name);
/// The columns of a generator. They multiply the rows of the select list that they all stand in.
Exprs Generate(const Call& call);

/// A JSON value read as a string: without its quotes if it is one, and NULL if it is null.
Expr JsonValueText(const Expr& json);

/// Such as `array<int>`, or the fields of a struct, as in `a INT, b STRING`.
Type ParseTypeText(const std::string& text);

// date_patterns.cc, for patterns such as yyyy-MM-dd.
Expr FormatWithPattern(const Expr& timestamp, std::string_view pattern);
/// Gives a timestamp if the pattern has an offset, and a local time if not.
Expr ParseWithPattern(const Expr& text, std::string_view pattern, OnFailure failure);

}  // namespace upriver::dialect
