#pragma once

#include <map>
#include <span>

#include "dialect/expression.h"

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
  /// The arguments, converted as for an `Overload` with these parameters, if they fit.
  std::optional<Exprs> Match(std::string_view parameters) const;
  Exprs Require(std::string_view parameters) const;
};

/// A function that is one pattern for `Fill`.
///
/// Each letter of `parameters` is a type to which an argument is converted. Those after `|` may be left out,
/// and `*` repeats the last.
///   s string    y binary    Y binary or string, as binary    b boolean    x anything
///   i int       l bigint    f double    n any number    w any integer    v interval
///   d date      t timestamp    T a timestamp's local time    a array    m map
///   c one of several that get a common type    e an element for the first argument, an array
/// `result` is one of s y b i l f d t T v, or:
///   1 the first argument's type    E its element's    A an array of it    S array<string>    B tinyint
struct Overload {
  std::string_view names;  ///< With spaces between them.
  std::string_view parameters;
  char result;
  /// For an aggregate, `@` marks the place of DISTINCT, `^` of IGNORE NULLS, and `#` of FILTER and OVER.
  std::string_view pattern;
};

/// A function that takes more than a pattern. It is tried if no overload of its name fits.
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
FunctionGroup JsonFunctions();
FunctionGroup LambdaFunctions();
FunctionGroup NumberFunctions();
FunctionGroup RegexFunctions();
FunctionGroup TextFunctions();
FunctionGroup TimeFunctions();

Expr CallFunction(const Call& call);
/// The call, if it is of a string function that Spark applies to the bytes of its binary arguments.
std::optional<Expr> CallOnBytes(const Call& call);
/// Refuses a name that is none of our functions, and says whether it is one of Spark's.
[[noreturn]] void RefuseFunction(const std::string& name);
bool IsAggregate(std::string_view name);
/// Like `Fill`, for a pattern with the marks of an aggregate.
std::string FillAggregate(std::string_view pattern, const Call& call, const Exprs& arguments);

/// `explode` and its relatives.
bool IsGenerator(std::string_view name);
/// The columns of a generator. They multiply the rows of the select list that they all stand in.
Exprs Generate(const Call& call);

/// A JSON value read as a string: without its quotes if it is one, and NULL if it is null.
Expr JsonValueText(const Expr& json);

// date_patterns.cc, for patterns such as yyyy-MM-dd.
Expr FormatWithPattern(const Expr& timestamp, std::string_view pattern);
/// Gives a timestamp if the pattern has an offset, and a local time if not.
Expr ParseWithPattern(const Expr& text, std::string_view pattern, OnFailure failure);

}  // namespace upriver::dialect
