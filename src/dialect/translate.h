#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "protocol/schema.h"

// Spark SQL text to DuckDB text. What cannot be given Spark's answer is refused with an `Error`.

namespace upriver {

/// What a FROM clause names, other than a CTE, a subquery or VALUES.
struct TableReference {
  enum class Kind { kTable, kHistory, kDetail, kFunction };
  Kind kind = Kind::kTable;
  /// As written: {"sales_db", "sales"}, {"delta", "/data/t"}, {"csv", "a.csv"}, or a function's name.
  std::vector<std::string> name;
  /// From VERSION AS OF or `@v3`: a number, or the text of a string.
  std::optional<std::string> version;
  /// From TIMESTAMP AS OF or `@yyyyMMddHHmmssSSS`: a constant DuckDB expression for a string, date or
  /// timestamp.
  std::optional<std::string> timestamp;
  std::optional<std::int64_t> limit;  ///< Of DESCRIBE HISTORY.
  struct Argument {
    std::string name;   ///< Empty unless written as `name => value`.
    std::string value;  ///< A constant DuckDB expression.
  };
  std::vector<Argument> arguments;
};

struct TranslateOptions {
  /// What `now()` and its relatives give, fixed once per statement.
  Time now;
  /// Gives the DuckDB text of a relation, such as `upriver_scan(3)` or `(SELECT ...)`, without an alias.
  /// If unset, as for the expressions stored in a table, subqueries are refused.
  std::function<std::string(const TableReference&)> resolve;
};

std::string TranslateQuery(std::string_view query, const TranslateOptions& options);
/// Exactly one scalar expression. The result is safe to splice anywhere that an operand may stand.
std::string TranslateExpression(std::string_view expression, const TranslateOptions& options);
/// The column references in an expression, each as its dotted parts.
std::vector<std::vector<std::string>> ColumnReferences(std::string_view expression);

std::string QuoteIdentifier(std::string_view name);
std::string QuoteString(std::string_view text);
std::string DuckDbType(const Type& type);
/// Spark's CAST of a DuckDB expression of any type.
std::string CastTo(const std::string& expression, const Type& type);

/// A macro that translated text relies on.
struct MacroDefinition {
  std::string name;
  std::string statement;
};
/// The macros that `duckdb_text` calls, each after those that it calls in turn.
std::vector<MacroDefinition> MacrosUsedBy(std::string_view duckdb_text);
/// SET GLOBAL statements that translated text relies on.
std::vector<std::string> DialectSettings();

}  // namespace upriver
