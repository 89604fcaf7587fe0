#pragma once

#include "dialect/collations.h"
#include "dialect/functions.h"
#include "dialect/parser.h"
#include "dialect/scope.h"

namespace upriver::dialect {

/// A translated query. Only the names and types of its columns have meaning.
struct Rows {
  std::string sql;
  Exprs columns;
};

/// A translated FROM clause, or an item of one.
struct Source {
  std::string sql;
  Columns columns;
};

/// Resolves the names and types in what the parser made, and writes DuckDB's text for it. It works from the
/// leaves up, so each function and operator sees the Spark types of its operands. Every relation gets an
/// alias of our own, and every column is written with it, so that DuckDB never resolves a name by its own
/// rules.
class Binder {
 public:
  Binder(const Cursor& cursor, const TranslateOptions& options) : cursor_(cursor), options_(options) {}

  Expr Bind(const Node& node, const Scope& scope);
  Rows BindQuery(const Query& query, const Scope* outer);
  /// The table, with the values of its AS OF clause and its arguments.
  TableReference BindReference(const Relation& relation);

 private:
  struct NamedQuery {
    std::string name;
    Rows rows;               ///< Its text is the name that DuckDB knows it by.
    std::string definition;  ///< Its part of the WITH clause. Empty while that is being translated.
  };

  // bind_expression.cc
  Expr BindNode(const Node& node, const Scope& scope);
  /// Stars are expanded.
  Exprs BindAll(const Nodes& nodes, const Scope& scope);
  Exprs BindStar(const Node& star, const Scope& scope);
  Expr BindCondition(const Node& node, const Scope& scope);
  Expr BindColumn(const Node& node, const Scope& scope);
  Expr BindPath(const Node& node, const Scope& scope);
  Expr BindParameter(const std::string& name);
  Expr BindInterval(const Node& node, const Scope& scope);
  Expr BindCase(const Node& node, const Scope& scope);
  Expr Equate(const Expr& left, const Expr& right);
  /// For values by which rows are grouped or told apart.
  void WarnOfKeys(const Exprs& keys) const;
  void WarnOfVariants(const Exprs& keys) const;
  Expr BindCast(const Node& node, const Scope& scope);
  Expr BindSubquery(const Node& node, const Scope& scope);
  Call BindArguments(const Node& node, const Scope& scope);
  Expr BindCall(const Node& node, const Scope& scope);
  std::string BindWindow(const Window& window, const Scope& scope);

  // bind_query.cc
  std::string BindWith(const Query& query, const Scope* outer);
  Rows BindSetOperation(const Query& query, const Scope* outer);
  Rows BindSelect(const Query& query, const Scope* outer);
  Exprs BindSelectList(const Query& query, const Scope& input);
  Exprs BindGenerator(const Node& call, const Names& aliases, const Scope& scope);
  std::string BindGrouping(const Grouping& grouping, const Scope& scope, const Exprs& outputs, Exprs& keys);
  std::string BindOrder(const Query& query, const Scope& scope, const Exprs& outputs);
  std::string BindLimit(const Query& query);

  // bind_relation.cc
  /// `left` has the columns that a lateral item may use.
  Source BindRelation(const Relation& relation, const Scope* outer, const Columns& left = {});
  /// An expression that is worked out before the query, with the queries of WITH that it may name.
  Expr BindConstant(const Node& node);
  Source BindTable(const Relation& relation);
  Rows BindTableFunction(const Relation& relation, const Scope& scope);
  Rows BindValues(const Relation& relation, const Scope& scope);
  Source BindJoin(const Relation& relation, const Scope* outer);
  Source BindPivot(const Relation& relation, const Scope* outer);
  Source BindLateralView(const Relation& relation, const Scope* outer);
  /// The rows as an item of a FROM clause, under a new alias.
  Source Enclose(const Rows& rows, const Names& qualifier = {});
  /// The rows, with their columns cast to the types of `columns`.
  std::string Convert(const Rows& rows, const Exprs& columns);
  std::string NewAlias() { return Format("_r{}", ++aliases_); }

  const Cursor& cursor_;
  const TranslateOptions& options_;
  std::vector<NamedQuery> named_queries_;
  std::optional<bool> mentions_file_metadata_;
  int aliases_ = 0;
  int query_depth_ = 0;
  int lambda_depth_ = 0;
};

/// `SELECT` and the values under their names.
std::string SelectList(const Exprs& values, bool distinct = false);
/// Gives the columns these names, unless there are none.
void Rename(Exprs& columns, const Names& names);

}  // namespace upriver::dialect
