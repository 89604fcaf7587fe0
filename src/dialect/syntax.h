#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dialect/expression.h"

// What the parser makes of a query. Tokens belong to the cursor that was parsed.

namespace upriver::dialect {

struct Query;
struct Window;
using Names = std::vector<std::string>;

struct Node {
  enum Kind {
    kLiteral,    ///< `value`
    kColumn,     ///< `names`
    kStar,       ///< `names` qualify it, and the children are the columns after EXCEPT.
    kParameter,  ///< `text`
    kOperator,   ///< `text`, applied to the children.
    kCall,       ///< Likewise.
    kCase,       ///< Conditions and results in turn, then the result of ELSE if there is one.
    kCast,       ///< To the type of `value`; `text` is CAST or TRY_CAST.
    kField,      ///< `text`, of the child.
    kPath,       ///< `text`, in the child, a variant. `names` has its last name, if it has one.
    kLambda,     ///< `names` are the parameters.
    kAlias,      ///< `names`, for the child.
    kSort,       ///< `text` is the direction, and where NULLs go.
    kSubquery,   ///< `text` is empty, EXISTS, or IN with the child on its left.
    kInterval,   ///< The children are amounts, and `names` their units. `text` is the unit after TO.
  };
  Kind kind = kLiteral;
  const Token* token = nullptr;
  std::string text;
  std::vector<Node> children;
  Names names;
  Expr value;
  std::shared_ptr<const Query> query;

  // Of a call.
  bool distinct = false;
  bool ignore_nulls = false;
  std::shared_ptr<const Node> filter;
  std::shared_ptr<const Window> window;

  int height = 1;
};
using Nodes = std::vector<Node>;

/// Adds the names that `node` uses, but for the `variables` of lambdas around it.
void CollectColumns(const Node& node, Names variables, std::vector<Names>& columns);

struct Window {
  std::string name;  ///< If set, it stands for a window of the WINDOW clause.
  Nodes partition;
  Nodes order;
  /// ROWS or RANGE and its bounds, with $1 and $2 for the offsets.
  std::string frame;
  Nodes offsets;
};

struct Relation {
  enum Kind {
    kTable,        ///< `table`, with the expressions of its AS OF clause.
    kFunction,     ///< `table.name`, and `arguments`, each of which may be an alias.
    kQuery,        ///< `query`
    kValues,       ///< Each of `arguments` is a row.
    kJoin,         ///< Two inputs, and the condition in `arguments`.
    kPivot,        ///< One input, the aggregates in `arguments`, and `pivot`.
    kLateralView,  ///< One input, and the generator in `arguments`.
  };
  Kind kind = kTable;
  const Token* token = nullptr;
  TableReference table;
  std::optional<Node> version;
  std::optional<Node> timestamp;
  Nodes arguments;
  std::shared_ptr<const Query> query;
  std::vector<Relation> inputs;
  std::string join;  ///< INNER, LEFT, RIGHT, FULL, SEMI or ANTI.
  Nodes pivot;       ///< The column after FOR, then its values.
  Names using_columns;
  bool natural = false;
  bool lateral = false;
  std::string alias;
  Names column_aliases;
};

/// A part of GROUP BY: a key, or ROLLUP, CUBE, GROUPING SETS or a parenthesised list of others.
struct Grouping {
  std::optional<Node> key;
  std::string keyword;
  std::vector<Grouping> parts;
};

struct Query {
  const Token* token = nullptr;
  /// Each has an alias and a query.
  std::vector<Relation> with;
  bool recursive = false;

  /// Such as UNION ALL. If set, only `operands` and `with` apply.
  std::string set_operator;
  std::vector<Query> operands;

  bool distinct = false;
  Nodes select;
  std::optional<Relation> from;
  std::optional<Node> where;
  bool group_by_all = false;
  std::vector<Grouping> group_by;
  std::optional<Node> having;
  std::vector<std::pair<std::string, Window>> windows;
  std::optional<Node> qualify;
  Nodes order_by;
  std::optional<Node> limit;
  std::optional<Node> offset;
};

}  // namespace upriver::dialect
