#include <algorithm>
#include <map>

#include "dialect/parser.h"

namespace upriver::dialect {
namespace {

/// How tightly each operator binds.
const std::map<std::string, int> kLevels = {
    {"=", 0},   {"==", 0}, {"<>", 0}, {"!=", 0}, {"<", 0},  {"<=", 0},  {">", 0},   {">=", 0},
    {"<=>", 0}, {"|", 1},  {"^", 2},  {"&", 3},  {"<<", 4}, {">>", 4},  {">>>", 4}, {"+", 5},
    {"-", 5},   {"||", 5}, {"*", 6},  {"/", 6},  {"%", 6},  {"DIV", 6},
};

/// The operator that comes next, and how many tokens spell it.
std::pair<std::string, std::size_t> PeekOperator(const Cursor& cursor) {
  if (cursor.At("> > >")) return {">>>", 3};
  if (cursor.At("> >")) return {">>", 2};
  if (cursor.At("< <")) return {"<<", 2};
  const Token& token = cursor.Peek();
  if (token.kind != Token::Kind::kSymbol && !token.Is("DIV")) return {};
  return {Upper(token.text), 1};
}

Nodes Pair(Node left, Node right) {
  Nodes nodes;
  nodes.push_back(std::move(left));
  nodes.push_back(std::move(right));
  return nodes;
}

}  // namespace

void CollectColumns(const Node& node, Names variables, std::vector<Names>& columns) {
  const auto is_first_part = [&](const std::string& name) { return EqualsIgnoreCase(name, node.names[0]); };
  if (node.kind == Node::kColumn && std::ranges::none_of(variables, is_first_part))
    columns.push_back(node.names);
  if (node.kind == Node::kLambda) variables.insert(variables.end(), node.names.begin(), node.names.end());
  for (const Node& child : node.children) CollectColumns(child, variables, columns);
}

void Parser::CheckDepth(int depth) const {
  if (depth <= kMaxDepth) return;
  cursor_.Fail(cursor_.Peek(), Format("the statement nests more than {} levels deep", kMaxDepth),
               "split it up with temporary views");
}

void Parser::Refuse(std::string_view what, std::string hint) const {
  cursor_.Fail(cursor_.Peek(), Format("{} is not supported", what), std::move(hint), ErrorCode::kUnsupported);
}

Node Parser::Branch(Node::Kind kind, const Token& token, std::string text, Nodes children) const {
  Node node{kind, &token, std::move(text), std::move(children)};
  for (const Node& child : node.children) node.height = std::max(node.height, child.height + 1);
  CheckDepth(depth_ + node.height);
  return node;
}

Node Parser::Wrap(Node::Kind kind, const Token& token, std::string text, Node child) const {
  Nodes children;
  children.push_back(std::move(child));
  return Branch(kind, token, std::move(text), std::move(children));
}

Node Parser::Expression() {
  const Nesting nesting(*this);
  return Logical("OR");
}

Nodes Parser::ExpressionList() {
  Nodes nodes;
  do {
    nodes.push_back(Expression());
  } while (cursor_.Accept(","));
  return nodes;
}

Node Parser::Logical(std::string_view op) {
  const Token& token = cursor_.Peek();
  Nodes operands;
  do {
    operands.push_back(op == "OR" ? Logical("AND") : Negation());
  } while (cursor_.Accept(op));
  if (operands.size() == 1) return std::move(operands[0]);
  return Branch(Node::kOperator, token, std::string(op), std::move(operands));
}

Node Parser::Negation() {
  const Token& token = cursor_.Peek();
  if (!cursor_.Accept("NOT") && !cursor_.Accept("!")) return Predicate(Binary());
  const Nesting nesting(*this);
  return Wrap(Node::kOperator, token, "NOT", Negation());
}

Node Parser::Predicate(Node left) {
  const Token& token = cursor_.Peek();
  const auto unary = [&](const char* op, Node operand) {
    return Wrap(Node::kOperator, token, op, std::move(operand));
  };
  if (cursor_.Accept("IS")) {
    bool negated = cursor_.Accept("NOT");
    if (cursor_.Accept("NULL") || cursor_.Accept("UNKNOWN"))
      return unary(negated ? "IS NOT NULL" : "IS NULL", std::move(left));
    if (cursor_.At("TRUE") || cursor_.At("FALSE")) {
      left = unary(cursor_.Take().Is("TRUE") ? "IS TRUE" : "IS FALSE", std::move(left));
    } else {
      if (!cursor_.Accept("DISTINCT FROM")) cursor_.Expected("NULL, TRUE, FALSE or DISTINCT FROM");
      left = Branch(Node::kOperator, token, "<=>", Pair(std::move(left), Binary()));
      negated = !negated;
    }
    return negated ? unary("NOT", std::move(left)) : left;
  }
  const std::size_t start = cursor_.position();
  const bool negated = cursor_.Accept("NOT");
  if (cursor_.Accept("BETWEEN")) {
    Nodes operands = Pair(std::move(left), Binary());
    cursor_.Expect("AND");
    operands.push_back(Binary());
    left = Branch(Node::kOperator, token, "BETWEEN", std::move(operands));
  } else if (cursor_.Accept("IN (")) {
    if (AtQuery(cursor_)) {
      left = Subquery(token, "IN", {left});
    } else {
      Nodes operands = ExpressionList();
      operands.insert(operands.begin(), std::move(left));
      left = Branch(Node::kOperator, token, "IN", std::move(operands));
      cursor_.Expect(")");
    }
  } else if (cursor_.Accept("RLIKE") || cursor_.Accept("REGEXP")) {
    left = Branch(Node::kOperator, token, "RLIKE", Pair(std::move(left), Binary()));
  } else if (cursor_.At("LIKE") || cursor_.At("ILIKE")) {
    left = Pattern(cursor_.Take(), left);
  } else {
    cursor_.Seek(start);
    return left;
  }
  return negated ? unary("NOT", std::move(left)) : left;
}

Node Parser::Pattern(const Token& token, const Node& left) {
  const bool all = cursor_.Accept("ALL (");
  if (all || cursor_.Accept("ANY (") || cursor_.Accept("SOME (")) {
    if (left.height > 8 || left.query) Refuse("a list of patterns for so long an expression");
    // NOT LIKE ANY means that some pattern fails, so the NOT applies to each.
    const bool negated = (&token - 1)->Is("NOT");
    Nodes tests = ExpressionList();
    cursor_.Expect(")");
    for (Node& test : tests)
      test = Branch(Node::kOperator, token, Upper(token.text), Pair(left, std::move(test)));
    if (tests.size() == 1) return std::move(tests[0]);
    return Branch(Node::kOperator, token, all != negated ? "AND" : "OR", std::move(tests));
  }
  Nodes operands = Pair(left, Binary());
  if (cursor_.Accept("ESCAPE")) operands.push_back(Primary());
  return Branch(Node::kOperator, token, Upper(token.text), std::move(operands));
}

/// Precedence climbing: it takes operators that bind at least as tightly as `level`, and reads the right side
/// of each at the next level up, so that operators of one level group from the left.
Node Parser::Binary(int level) {
  Node left = Unary();
  while (true) {
    const Token& token = cursor_.Peek();
    auto [op, length] = PeekOperator(cursor_);
    const auto found = kLevels.find(op);
    if (found == kLevels.end() || found->second < level) return left;
    cursor_.Seek(cursor_.position() + length);
    if (op == "==") op = "=";
    if (op == "!=") op = "<>";
    Nodes operands = Pair(std::move(left), Binary(found->second + 1));
    left = op == "||" ? Branch(Node::kCall, token, "concat", std::move(operands))
                      : Branch(Node::kOperator, token, op, std::move(operands));
  }
}

Node Parser::Unary() {
  const Token& start = cursor_.Peek();
  const bool negative_number = start.Is("-") && cursor_.Peek(1).kind == Token::Kind::kNumber;
  if (!negative_number && (cursor_.Accept("-") || cursor_.Accept("+") || cursor_.Accept("~"))) {
    const Nesting nesting(*this);
    return Wrap(Node::kOperator, start, start.text, Unary());
  }
  Node node = Primary();
  while (true) {
    const Token& token = cursor_.Peek();
    if (cursor_.Accept("[")) {
      node = Branch(Node::kOperator, token, "[]", Pair(std::move(node), Expression()));
      cursor_.Expect("]");
    } else if (cursor_.Accept(".")) {
      node = Wrap(Node::kField, token, cursor_.TakeName(), std::move(node));
    } else if (cursor_.Accept(":")) {
      node = VariantPath(token, std::move(node));
    } else if (cursor_.Accept("::")) {
      node = CastOf(token, "CAST", std::move(node));
    } else if (cursor_.At("COLLATE")) {
      Refuse("COLLATE", "compare lower() of both sides");
    } else {
      return node;
    }
  }
}

Node Parser::VariantPath(const Token& colon, Node variant) {
  Node path = Wrap(Node::kPath, colon, "$", std::move(variant));
  for (bool is_first = true;; is_first = false) {
    if (cursor_.Accept("[")) {
      const Token& token = cursor_.Peek();
      if (token.kind == Token::Kind::kNumber) {
        path.text += Format("[{}]", cursor_.TakeInteger());
      } else if (token.kind == Token::Kind::kString) {
        // Spark takes what stands between the quotes as it is written.
        if (token.end - token.begin != token.text.size() + 2 || token.text.find('\'') != std::string::npos)
          Refuse("a quote or an escape in this name", "use variant_get");
        path.names = {cursor_.Take().text};
        path.text += Format("['{}']", path.names[0]);
      } else {
        Refuse("anything but a number or a string in the brackets of a path",
               "use variant_get, or for every element variant_explode");
      }
      cursor_.Expect("]");
    } else if (is_first || cursor_.Accept(".")) {
      // Spark takes these characters for further steps even in backticks, and Databricks does not.
      if (cursor_.Peek().is_name() && cursor_.Peek().text.find_first_of(".[") != std::string::npos)
        Refuse("a dot or a bracket in this name", "write it as in v:['a.b']");
      path.names = {cursor_.TakeName()};
      path.text += "." + path.names[0];
    } else {
      return path;
    }
  }
}

}  // namespace upriver::dialect
