#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "dialect/cursor.h"
#include "protocol/schema.h"

// Spark SQL text to DuckDB text. Spark's answers depend on types, so names and types are resolved here.
// What cannot be given Spark's answer is refused with an `Error`.

namespace upriver {
namespace dialect {
struct Scope;
}

/// What a FROM clause names, other than a CTE, a subquery or VALUES.
struct TableReference {
  enum class Kind { kTable, kHistory, kDetail, kFunction };
  Kind kind = Kind::kTable;
  /// As written: {"sales_db", "sales"}, {"delta", "/data/t"}, {"csv", "a.csv"}, or a function's name.
  std::vector<std::string> name;
  /// From VERSION AS OF or `@v3`: a number, or the text of a string.
  std::optional<std::string> version;
  /// From a VERSION AS OF that has to be worked out: a constant DuckDB expression for a number or a string.
  std::optional<std::string> computed_version;
  /// From TIMESTAMP AS OF or `@yyyyMMddHHmmssSSS`: a constant DuckDB expression for a string, date or
  /// timestamp.
  std::optional<std::string> timestamp;
  std::optional<std::int64_t> limit;  ///< Of DESCRIBE HISTORY.
  struct Argument {
    std::string name;   ///< Empty unless written as `name => value`.
    std::string value;  ///< A constant DuckDB expression.
  };
  std::vector<Argument> arguments;
  /// Whether the query may ask which file each row is in. See `kFileMetadataKey`.
  bool wants_file_metadata = false;

  bool names_a_version() const { return version || computed_version || timestamp; }
};

inline const std::string kFileMetadataColumn = "_metadata";
/// In the schema of a relation, marks a column that stands for a field of `_metadata`, and gives that field's
/// name.
inline const std::string kFileMetadataKey = "upriver.fileMetadataField";

struct DescribedColumn {
  std::string name;
  std::string type;  ///< In DuckDB's spelling.
};

/// A relation that an expression may refer to, such as the target of an UPDATE.
struct InputRelation {
  Type columns;
  /// How the user may qualify a column: an alias, or a table's dotted name, of which any tail will do.
  std::vector<std::string> name;
  /// Its alias in the DuckDB query that the result goes into. If empty, columns are left unqualified.
  std::string alias;
};

struct TranslateOptions {
  /// What `now()` and its relatives give, fixed once per statement.
  Time now;
  /// The engine's time zone, in which literals that name none are read.
  Zone zone;
  /// Gives the DuckDB text of a relation, such as `upriver_scan(3)` or `(SELECT ...)`, without an alias.
  /// If unset, as for the expressions stored in a table, subqueries are refused.
  std::function<std::string(const TableReference&)> resolve;
  /// Gives the schema of a relation from `resolve` if that is a Delta table or a `TranslatedQuery`, and else
  /// null. It tells which columns are CHAR(n) or have a collation.
  std::function<const Type*(const std::string& relation)> schema_of;
  /// Gives the names and types of a query's columns, as DuckDB spells them. Set it whenever `resolve` or
  /// `parameters` is set.
  std::function<std::vector<DescribedColumn>(const std::string& query)> describe;
  /// What each `:name` stands for: a constant DuckDB expression.
  std::map<std::string, std::string> parameters;
  /// What `current_user()`, `current_catalog()` and `current_database()` give. If empty, they are refused.
  std::string user;
  std::string catalog;
  std::string database;
  /// If set, it is told where the answer may not be Spark's.
  std::function<void(const std::string& message)> warn;
  /// If set, it is told before `warn` of each column whose collation the answer would ignore.
  std::function<void(const std::string& column)> on_collation;
};

/// For `on_collation`, where the answer decides what a table will hold.
[[noreturn]] void RefuseCollation(const std::string& column);

struct TranslatedQuery {
  std::string sql;
  /// Their metadata tells a query that reads these rows which are CHAR(n) or have a collation.
  Type columns;
};

TranslatedQuery TranslateWithColumns(std::string_view query, const TranslateOptions& options);
std::string TranslateQuery(std::string_view query, const TranslateOptions& options);
/// Exactly one scalar expression. The result is safe to splice anywhere that an operand may stand. With `as`,
/// it is converted as for a column of that type; a condition is `Type{Type::kBoolean}`.
std::string TranslateExpression(std::string_view expression, const std::vector<InputRelation>& inputs,
                                const TranslateOptions& options, const std::optional<Type>& as = {});
/// Does the same for each of many expressions, and prepares the columns of their inputs only once.
class ExpressionTranslator {
 public:
  explicit ExpressionTranslator(const std::vector<InputRelation>& inputs);
  std::string Translate(std::string_view expression, const TranslateOptions& options,
                        const std::optional<Type>& as = {}) const;

 private:
  std::shared_ptr<const dialect::Scope> scope_;
};
/// The column references in an expression, each as its dotted parts.
std::vector<std::vector<std::string>> ColumnReferences(std::string_view expression);

/// Where each `:name` parameter starts in an expression, outside its subqueries. Other colons start paths.
std::vector<std::size_t> ParameterPlaces(std::string_view expression);

// For a statement's parser. Each consumes one construct and stops at the first token that cannot continue it.

bool AtQuery(const Cursor& cursor);
/// These check the syntax and give the source text, to be translated when the statement runs.
std::string_view TakeQueryText(Cursor& cursor);
std::string_view TakeExpressionText(Cursor& cursor);
/// One item of a FROM clause with its alias, such as the source of a MERGE.
std::string_view TakeRelationText(Cursor& cursor);
/// A name or a quoted path, then `@v3`, `[FOR] VERSION AS OF` or `[FOR] TIMESTAMP AS OF` if there is one.
TableReference TakeTableReference(Cursor& cursor, const TranslateOptions& options);
/// Only the AS OF clause. False, with nothing consumed, if none follows.
bool TakeAsOf(Cursor& cursor, const TranslateOptions& options, TableReference& table);

/// A type, as a field without a name: CHAR(n) and VARCHAR(n) are strings with `kCharVarcharKey` in the
/// metadata.
Field TakeType(Cursor& cursor);

/// Rewrites the message of a DuckDB error so that it shows none of the translated text.
std::string UserMessage(std::string_view duckdb_message);

std::string QuoteIdentifier(std::string_view name);
std::string QuoteString(std::string_view text);
std::string DuckDbType(const Type& type);
/// Spark's CAST of a DuckDB expression. Structs convert by position.
std::string CastTo(const std::string& expression, const Type& from, const Type& to, const Zone& zone);

/// SET GLOBAL statements that translated text relies on.
std::vector<std::string> DialectSettings();

}  // namespace upriver
