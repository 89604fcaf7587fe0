#include <algorithm>
#include <array>

#include "dialect/parser.h"

namespace upriver::dialect {
namespace {

/// What can follow a value or a table, and so is an alias only after AS.
constexpr std::array kNeverAliases = {
    "FROM",    "WHERE",      "GROUP BY",      "HAVING",  "WINDOW", "QUALIFY", "ORDER BY",
    "SORT BY", "CLUSTER BY", "DISTRIBUTE BY", "LIMIT",   "OFFSET", "UNION",   "INTERSECT",
    "EXCEPT",  "MINUS",      "JOIN",          "INNER",   "CROSS",  "LEFT",    "RIGHT",
    "FULL",    "SEMI",       "ANTI",          "NATURAL", "ON",     "USING",   "LATERAL",
    "PIVOT",   "UNPIVOT",    "TABLESAMPLE",   "WHEN",    "SELECT", "SET",     "FOR"};
constexpr std::array kAfterQuery = {"UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER",
                                    "LIMIT", "OFFSET",    ")",      ";"};

Query SelectAll(Relation from) {
  Query query{from.token};
  query.select.push_back({Node::kStar, from.token});
  query.from = std::move(from);
  return query;
}

Query Enclose(Query inner) {
  Relation from{Relation::kQuery, inner.token};
  from.query = std::make_shared<Query>(std::move(inner));
  return SelectAll(std::move(from));
}

}  // namespace

bool Parser::AtQuery(const Cursor& cursor, std::size_t ahead) {
  std::size_t first = ahead;
  while (first - ahead <= kMaxDepth && cursor.Peek(first).Is("(")) ++first;
  const Token& word = cursor.Peek(first);
  const Token& next = cursor.Peek(first + 1);
  const bool operand_follows = next.kind != Token::Kind::kSymbol || next.Is("(") || next.Is("-");
  if (!word.Is("SELECT") && !word.Is("FROM") && !(word.Is("WITH") && next.is_name()) &&
      !((word.Is("VALUES") || word.Is("TABLE")) && operand_follows)) {
    return false;
  }
  // In `((SELECT 1) + 1)`, the outer parenthesis holds an expression.
  // So wherever one of the leading parentheses closes, what follows must be able to continue a query.
  std::size_t leading_open = first - ahead;
  std::size_t depth = leading_open;
  for (std::size_t i = first; leading_open > 0 && cursor.Peek(i).kind != Token::Kind::kEnd; ++i) {
    if (cursor.Peek(i).Is("(")) ++depth;
    if (cursor.Peek(i).Is(")")) --depth;
    if (depth >= leading_open) continue;
    leading_open = depth;
    const Token& after = cursor.Peek(i + 1);
    const auto is_next = [&](const char* keyword) { return after.Is(keyword); };
    if (after.kind != Token::Kind::kEnd && std::ranges::none_of(kAfterQuery, is_next)) return false;
  }
  return true;
}

bool Parser::AtAlias() const {
  return cursor_.Peek().is_name() &&
         std::ranges::none_of(kNeverAliases, [&](const char* words) { return cursor_.At(words); });
}

Query Parser::TakeQuery() {
  const Nesting nesting(*this);
  std::vector<Relation> with;
  const bool recursive = cursor_.Accept("WITH RECURSIVE");
  if (recursive || cursor_.Accept("WITH")) {
    do {
      Relation named{Relation::kQuery, &cursor_.Peek()};
      named.alias = cursor_.TakeName();
      if (cursor_.At("(") && !AtQuery(cursor_, 1)) named.column_aliases = cursor_.TakeNameList();
      cursor_.Accept("AS");
      cursor_.Expect("(");
      named.query = std::make_shared<Query>(TakeQuery());
      cursor_.Expect(")");
      with.push_back(std::move(named));
    } while (cursor_.Accept(","));
  }
  Query query = SetOperation(false);
  Ordering(query);
  if (with.empty()) return query;
  if (!query.with.empty()) query = Enclose(std::move(query));
  query.with = std::move(with);
  query.recursive = recursive;
  return query;
}

/// INTERSECT binds more tightly than UNION and EXCEPT, so this reads a chain of the one or of the others.
Query Parser::SetOperation(bool intersections) {
  Query left = intersections ? QueryPrimary() : SetOperation(true);
  std::optional<Nesting> nesting;
  std::string previous;
  while (intersections ? cursor_.At("INTERSECT")
                       : cursor_.At("UNION") || cursor_.At("EXCEPT") || cursor_.At("MINUS")) {
    const Token& token = cursor_.Take();
    std::string op = token.Is("MINUS") ? "EXCEPT" : Upper(token.text);
    if (!cursor_.Accept("DISTINCT") && cursor_.Accept("ALL")) op += " ALL";
    if (op != previous) {
      // A run of one operator is a single flat list. Each change of operator nests what came before.
      if (nesting) {
        nesting->Deepen();
      } else {
        nesting.emplace(*this);
      }
      Query combined{.token = &token, .set_operator = op};
      combined.operands.push_back(std::move(left));
      left = std::move(combined);
    }
    left.operands.push_back(intersections ? QueryPrimary() : SetOperation(true));
    previous = op;
  }
  return left;
}

Query Parser::QueryPrimary() {
  if (cursor_.Accept("(")) {
    Query inner = TakeQuery();
    cursor_.Expect(")");
    return inner;
  }
  if (cursor_.At("VALUES")) return SelectAll(RelationPrimary());
  if (cursor_.Accept("TABLE")) return SelectAll(TableWithVersion());
  return Select();
}

Query Parser::Select() {
  Query query{&cursor_.Peek()};
  if (cursor_.Accept("FROM")) query.from = From();
  if (query.from && !cursor_.At("SELECT")) {
    query.select.push_back({Node::kStar, query.token});
  } else {
    cursor_.Expect("SELECT");
    query.distinct = cursor_.Accept("DISTINCT");
    if (!query.distinct) cursor_.Accept("ALL");
    do {
      query.select.push_back(SelectItem());
    } while (cursor_.Accept(","));
  }
  if (!query.from && cursor_.Accept("FROM")) query.from = From();
  while (cursor_.At("LATERAL VIEW")) {
    if (query.from) cursor_.Expected("WHERE or the end of the query");
    Relation one_row{Relation::kValues, query.token};
    one_row.arguments.push_back({.kind = Node::kLiteral, .token = query.token, .value = NullLiteral()});
    query.from = LateralView(std::move(one_row));
  }
  if (cursor_.Accept("WHERE")) query.where = Expression();
  if (cursor_.Accept("GROUP BY")) GroupBy(query);
  if (cursor_.Accept("HAVING")) query.having = Expression();
  if (cursor_.Accept("WINDOW")) {
    do {
      std::string name = cursor_.TakeName();
      cursor_.Expect("AS");
      query.windows.emplace_back(std::move(name), WindowSpecification());
    } while (cursor_.Accept(","));
  }
  if (cursor_.Accept("QUALIFY")) query.qualify = Expression();
  return query;
}

Node Parser::SelectItem() {
  const Token& token = cursor_.Peek();
  Node value = Expression();
  if (!cursor_.Accept("AS") && !AtAlias()) return value;
  Node alias = Wrap(Node::kAlias, token, "", std::move(value));
  alias.names = cursor_.At("(") ? cursor_.TakeNameList() : Names{cursor_.TakeName()};
  return alias;
}

void Parser::GroupBy(Query& query) {
  query.group_by_all = cursor_.Accept("ALL");
  if (query.group_by_all) return;
  do {
    query.group_by.push_back(GroupingElement(false));
  } while (cursor_.Accept(","));
  if (cursor_.At("GROUPING SETS")) query.group_by = {GroupingElement(false)};
  if (cursor_.At("WITH ROLLUP") || cursor_.At("WITH CUBE")) {
    cursor_.Take();
    query.group_by = {Grouping{std::nullopt, Upper(cursor_.Take().text), query.group_by}};
  }
}

Grouping Parser::GroupingElement(bool in_sets) {
  const Nesting nesting(*this);
  Grouping grouping;
  for (const char* keyword : {"ROLLUP", "CUBE", "GROUPING SETS"}) {
    if (grouping.keyword.empty() && cursor_.Accept(Format("{} (", keyword))) grouping.keyword = keyword;
  }
  if (grouping.keyword.empty()) {
    if (cursor_.Accept("( )")) return grouping;
    Node key = Expression();
    if (!in_sets || key.kind != Node::kCall || !key.token->Is("(")) return {std::move(key)};
    for (Node& part : key.children) grouping.parts.push_back({std::move(part)});
    return grouping;
  }
  do {
    grouping.parts.push_back(GroupingElement(true));
  } while (cursor_.Accept(","));
  cursor_.Expect(")");
  return grouping;
}

Nodes Parser::SortList() {
  Nodes keys;
  do {
    const Token& token = cursor_.Peek();
    Node key = Expression();
    const bool descending = !cursor_.Accept("ASC") && cursor_.Accept("DESC");
    const bool last = !cursor_.Accept("NULLS FIRST") && (cursor_.Accept("NULLS LAST") || descending);
    keys.push_back(Wrap(Node::kSort, token,
                        Format("{} NULLS {}", descending ? "DESC" : "ASC", last ? "LAST" : "FIRST"),
                        std::move(key)));
  } while (cursor_.Accept(","));
  return keys;
}

void Parser::Ordering(Query& query) {
  Nodes order;
  std::optional<Node> limit;
  std::optional<Node> offset;
  if (cursor_.Accept("DISTRIBUTE BY")) ExpressionList();  // There is only one partition.
  if (cursor_.Accept("ORDER BY") || cursor_.Accept("SORT BY") || cursor_.Accept("CLUSTER BY"))
    order = SortList();
  if (cursor_.Accept("LIMIT") && !cursor_.Accept("ALL")) limit = Expression();
  if (cursor_.Accept("OFFSET")) offset = Expression();
  if (order.empty() && !limit && !offset) return;
  if (!query.operands.empty() || !query.order_by.empty() || query.limit || query.offset)
    query = Enclose(std::move(query));
  query.order_by = std::move(order);
  query.limit = std::move(limit);
  query.offset = std::move(offset);
}

}  // namespace upriver::dialect
