#include <algorithm>
#include <array>

#include "dialect/parser.h"

namespace upriver::dialect {
namespace {

using Kind = Token::Kind;

/// Words that end an expression far more often than they name a column, which then needs backticks.
constexpr std::array kNeverColumns = {"SELECT", "FROM", "WHERE", "WHEN",   "THEN", "ELSE",
                                      "AND",    "OR",   "UNION", "HAVING", "AS",   "JOIN"};
/// Functions whose first argument may be a bare unit, such as DAY.
constexpr std::array kUnitFunctions = {"timestampadd", "timestampdiff", "dateadd", "date_add",
                                       "datediff",     "date_diff",     "timediff"};

Node Constant(const Token& token, Expr value) {
  return {.kind = Node::kLiteral, .token = &token, .value = std::move(value)};
}

/// Whether `x ->` or `(x, y) ->` comes next.
bool AtLambda(const Cursor& cursor) {
  if (!cursor.At("(")) return cursor.Peek().is_name() && cursor.Peek(1).Is("->");
  std::size_t last_name = 1;
  while (cursor.Peek(last_name).is_name() && cursor.Peek(last_name + 1).Is(",")) last_name += 2;
  return cursor.Peek(last_name).is_name() && cursor.Peek(last_name + 2).Is("->");
}

/// Whether an amount and then a unit lie that far ahead.
bool AtAmountWithUnit(const Cursor& cursor, std::size_t ahead = 0) {
  if (cursor.Peek(ahead).Is("-") || cursor.Peek(ahead).Is("+")) ++ahead;
  const Token& amount = cursor.Peek(ahead);
  const bool is_parameter = amount.Is(":") && cursor.Peek(ahead + 1).is_name();
  if (!is_parameter && amount.kind != Kind::kNumber && amount.kind != Kind::kString) return false;
  const Token& unit = cursor.Peek(ahead + (is_parameter ? 2 : 1));
  return unit.kind == Kind::kWord && IsIntervalUnit(unit.text);
}

/// A column may be called interval too, and then `interval:name` is a path in it.
bool AtInterval(const Cursor& cursor) {
  if (!cursor.At("INTERVAL")) return false;
  const Token& next = cursor.Peek(1);
  return next.kind == Kind::kString || next.kind == Kind::kNumber || AtAmountWithUnit(cursor, 1) ||
         (next.Is(":") && next.begin > cursor.Peek().end);
}

}  // namespace

Node Parser::Primary() {
  const Token& token = cursor_.Peek();
  if (auto value = Locate(cursor_, token, [&] { return Literal(); }))
    return Constant(token, std::move(*value));
  if (AtInterval(cursor_)) return Interval();
  if (cursor_.At("(")) return Parenthesised();
  if (cursor_.At("*")) return ColumnOrStar();
  if (cursor_.Accept(":")) return {Node::kParameter, &token, cursor_.TakeName()};
  if (cursor_.At("?")) Refuse("a ? parameter", "give it a name, as in :day");
  if (!token.is_name() ||
      std::ranges::any_of(kNeverColumns, [&](const char* word) { return token.Is(word); })) {
    cursor_.Expected("an expression");
  }
  if (cursor_.At("CASE")) return Case();
  if (token.Is("EXISTS") && cursor_.Peek(1).Is("(") && AtQuery(cursor_, 2)) {
    cursor_.Expect("EXISTS (");
    return Subquery(token, "EXISTS", {});
  }
  if (cursor_.Accept("CAST (") || cursor_.Accept("TRY_CAST (")) {
    Node value = Expression();
    cursor_.Expect("AS");
    Node cast = CastOf(token, Upper(token.text), std::move(value));
    cursor_.Expect(")");
    return cast;
  }
  if (cursor_.Peek(1).Is("(")) return Call();
  if (cursor_.Peek(1).kind == Kind::kString) {
    for (const char* type : {"DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ"}) {
      if (!token.Is(type)) continue;
      Node cast{Node::kCast, &token, "LITERAL"};
      cast.value.type = TakeType(cursor_).type;
      cast.children.push_back(Constant(token, StringLiteral(cursor_.TakeString())));
      return cast;
    }
  }
  return ColumnOrStar();
}

std::optional<Expr> Parser::Literal() {
  const Token& token = cursor_.Peek();
  const Token& next = cursor_.Peek(1);
  if (token.kind == Kind::kString) return StringLiteral(cursor_.TakeString());
  if (token.kind == Kind::kNumber) return NumberLiteral(cursor_.Take().text);
  if (next.kind == Kind::kNumber && cursor_.Accept("-")) return NumberLiteral("-" + cursor_.Take().text);
  if (next.kind == Kind::kString && cursor_.Accept("X")) return BinaryLiteral(cursor_.Take().text);
  if (cursor_.Accept("NULL")) return NullLiteral();
  if (cursor_.At("TRUE") || cursor_.At("FALSE")) return BooleanLiteral(cursor_.Take().Is("TRUE"));
  return std::nullopt;
}

Node Parser::Interval() {
  Node interval{Node::kInterval, &cursor_.Take()};
  while (AtAmountWithUnit(cursor_)) {
    interval.children.push_back(IntervalAmount());
    interval.names.push_back(cursor_.Take().text);
    if (interval.names.size() == 1 && cursor_.Accept("TO")) {
      interval.text = cursor_.TakeName();
      break;
    }
  }
  // The units may be in the text, as in INTERVAL '1 day'.
  if (interval.children.empty()) interval.children.push_back(IntervalAmount());
  return interval;
}

Node Parser::IntervalAmount() {
  const Token& token = cursor_.Peek();
  if (cursor_.Accept("-")) return Wrap(Node::kOperator, token, "-", IntervalAmount());
  cursor_.Accept("+");
  if (cursor_.At(":")) return Primary();
  return Constant(token, StringLiteral(cursor_.Take().text));
}

Node Parser::Case() {
  const Token& token = cursor_.Take();
  Nodes parts;
  const bool simple = !cursor_.At("WHEN");
  if (simple) parts.push_back(Expression());
  do {
    cursor_.Expect("WHEN");
    parts.push_back(Expression());
    cursor_.Expect("THEN");
    parts.push_back(Expression());
  } while (cursor_.At("WHEN"));
  if (cursor_.Accept("ELSE")) parts.push_back(Expression());
  cursor_.Expect("END");
  return Branch(Node::kCase, token, simple ? "OF" : "", std::move(parts));
}

Node Parser::CastOf(const Token& token, std::string text, Node value) {
  Node cast = Wrap(Node::kCast, token, std::move(text), std::move(value));
  cast.value.type = TakeType(cursor_).type;
  return cast;
}

Node Parser::Parenthesised() {
  const Token& token = cursor_.Take();
  if (AtQuery(cursor_)) return Subquery(token, "", {});
  Nodes values;
  do {
    values.push_back(Argument());
  } while (cursor_.Accept(","));
  cursor_.Expect(")");
  if (values.size() == 1) return std::move(values[0]);
  return Branch(Node::kCall, token, "struct", std::move(values));
}

Node Parser::Subquery(const Token& token, std::string text, Nodes children) {
  Node node = Branch(Node::kSubquery, token, std::move(text), std::move(children));
  node.query = std::make_shared<Query>(TakeQuery());
  cursor_.Expect(")");
  return node;
}

Node Parser::ColumnOrStar() {
  Node node{Node::kColumn, &cursor_.Peek()};
  while (!cursor_.Accept("*")) {
    node.names.push_back(cursor_.TakeName());
    if (!cursor_.Accept(".")) return node;
  }
  node.kind = Node::kStar;
  if (!AtQuery(cursor_, 1) && cursor_.Accept("EXCEPT (")) {
    node.children = ExpressionList();
    cursor_.Expect(")");
  }
  return node;
}

Node Parser::Argument() {
  const Token& token = cursor_.Peek();
  if (AtLambda(cursor_)) {
    Names parameters = token.Is("(") ? cursor_.TakeNameList() : Names{cursor_.TakeName()};
    cursor_.Expect("->");
    Node lambda = Wrap(Node::kLambda, token, "", Expression());
    lambda.names = std::move(parameters);
    return lambda;
  }
  Node value = Expression();
  if (!cursor_.Accept("AS")) return value;
  Node alias = Wrap(Node::kAlias, token, "", std::move(value));
  alias.names = {cursor_.TakeName()};
  return alias;
}

bool Parser::KeywordArguments(Node& call) {
  const Token& token = cursor_.Peek();
  Nodes& arguments = call.children;
  if (call.text == "extract") {
    arguments.push_back(Constant(token, StringLiteral(cursor_.Take().text)));
    cursor_.Expect("FROM");
    arguments.push_back(Expression());
    return true;
  }
  if (call.text == "trim" &&
      (cursor_.Accept("BOTH") || cursor_.Accept("LEADING") || cursor_.Accept("TRAILING"))) {
    if (!token.Is("BOTH")) call.text = token.Is("LEADING") ? "ltrim" : "rtrim";
    if (!cursor_.At("FROM")) arguments.push_back(Expression());
    cursor_.Expect("FROM");
    arguments.push_back(Expression());
    return true;
  }
  if (call.text == "position") {
    arguments.push_back(Binary());
    while (cursor_.Accept("IN") || cursor_.Accept(",")) arguments.push_back(Binary());
    return true;
  }
  return false;
}

Node Parser::Call() {
  const Nesting nesting(*this);
  const Token& token = cursor_.Take();
  Node call{Node::kCall, &token, Lower(token.text)};
  Nodes& arguments = call.children;
  cursor_.Expect("(");
  call.distinct = cursor_.Accept("DISTINCT");
  if (!cursor_.At("ALL )")) cursor_.Accept("ALL");
  if (!KeywordArguments(call) && !cursor_.At(")")) {
    const bool keywords = call.text.starts_with("substr") || call.text == "trim" || call.text == "overlay";
    do {
      arguments.push_back(Argument());
    } while (cursor_.Accept(",") ||
             (keywords && (cursor_.Accept("FROM") || cursor_.Accept("FOR") || cursor_.Accept("PLACING"))));
  }
  if (arguments.size() == 3 && arguments[0].kind == Node::kColumn &&
      std::ranges::count(kUnitFunctions, call.text) > 0) {
    arguments[0] = Constant(token, StringLiteral(Join(arguments[0].names, ".")));
  }
  call.ignore_nulls = cursor_.Accept("IGNORE NULLS");
  cursor_.Expect(")");
  if (cursor_.Accept("WITHIN GROUP (")) {
    cursor_.Expect("ORDER BY");
    for (Node& key : SortList()) arguments.push_back(std::move(key));
    cursor_.Expect(")");
  }
  if (cursor_.Accept("FILTER ( WHERE")) {
    call.filter = std::make_shared<Node>(Expression());
    cursor_.Expect(")");
  }
  if (cursor_.Accept("IGNORE NULLS")) call.ignore_nulls = true;
  cursor_.Accept("RESPECT NULLS");
  if (cursor_.Accept("OVER")) call.window = std::make_shared<Window>(WindowSpecification());
  for (const Node& argument : arguments) call.height = std::max(call.height, argument.height + 1);
  return call;
}

Window Parser::WindowSpecification() {
  Window window;
  if (!cursor_.Accept("(")) return {cursor_.TakeName()};
  if (cursor_.Peek().is_name() && cursor_.Peek(1).Is(")")) window.name = cursor_.TakeName();
  if (cursor_.Accept("PARTITION BY") || cursor_.Accept("DISTRIBUTE BY")) window.partition = ExpressionList();
  if (cursor_.Accept("ORDER BY") || cursor_.Accept("SORT BY")) window.order = SortList();
  if (cursor_.At("ROWS") || cursor_.At("RANGE")) {
    window.frame = Upper(cursor_.Take().text) + " ";
    if (cursor_.Accept("BETWEEN")) {
      window.frame += Format("BETWEEN {} AND ", FrameBound(window));
      cursor_.Expect("AND");
    }
    window.frame += FrameBound(window);
  }
  cursor_.Expect(")");
  return window;
}

std::string Parser::FrameBound(Window& window) {
  if (cursor_.Accept("CURRENT ROW")) return "CURRENT ROW";
  std::string bound = "UNBOUNDED";
  if (!cursor_.Accept(bound)) {
    window.offsets.push_back(Binary());
    bound = Format("${}", window.offsets.size());
  }
  if (!cursor_.At("PRECEDING") && !cursor_.At("FOLLOWING")) cursor_.Expected("PRECEDING or FOLLOWING");
  return Format("{} {}", bound, Upper(cursor_.Take().text));
}

}  // namespace upriver::dialect
