#pragma once

#include "dialect/syntax.h"

namespace upriver::dialect {

/// How deep expressions and queries may nest, counting each operator of a chain other than AND and OR.
constexpr int kMaxDepth = 200;

/// Runs `action`, and gives any `Problem` that it throws the place of `token`.
template <typename Action>
auto Locate(const Cursor& cursor, const Token& token, const Action& action) {
  try {
    return action();
  } catch (const Problem& problem) {
    cursor.Fail(token, problem.what(), problem.hint(), problem.code());
  }
}

/// Each method consumes one construct.
class Parser {
 public:
  explicit Parser(Cursor& cursor) : cursor_(cursor) {}

  Node Expression();
  Query TakeQuery();
  /// A table, subquery or function with its alias.
  Relation RelationPrimary();
  Relation TableWithVersion();
  bool AsOf(Relation& table);

  static bool AtQuery(const Cursor& cursor, std::size_t ahead = 0);

 private:
  /// Counts levels of nesting for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : parser_(parser), outer_(parser.depth_) { Deepen(); }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { parser_.depth_ = outer_; }
    void Deepen() { parser_.CheckDepth(++parser_.depth_); }

   private:
    Parser& parser_;
    int outer_;
  };
  void CheckDepth(int depth) const;
  [[noreturn]] void Refuse(std::string_view what, std::string hint = {}) const;

  // parse_expression.cc
  Node Branch(Node::Kind kind, const Token& token, std::string text, Nodes children) const;
  Node Wrap(Node::Kind kind, const Token& token, std::string text, Node child) const;
  Node Logical(std::string_view op);
  Node Negation();
  Node Predicate(Node left);
  Node Pattern(const Token& token, const Node& left);
  Node Binary(int level = 0);
  Node Unary();
  Node VariantPath(const Token& colon, Node variant);
  Nodes ExpressionList();

  // parse_primary.cc
  Node Primary();
  std::optional<Expr> Literal();
  Node Interval();
  Node IntervalAmount();
  Node Case();
  Node CastOf(const Token& token, std::string text, Node value);
  Node Parenthesised();
  Node Subquery(const Token& token, std::string text, Nodes children);
  Node ColumnOrStar();
  Node Call();
  bool KeywordArguments(Node& call);
  Node Argument();
  Window WindowSpecification();
  std::string FrameBound(Window& window);

  // parse_query.cc
  Query SetOperation(bool intersections);
  Query QueryPrimary();
  Query Select();
  Node SelectItem();
  void GroupBy(Query& query);
  Grouping GroupingElement(bool in_sets);
  Nodes SortList();
  void Ordering(Query& query);
  bool AtAlias() const;

  // parse_relation.cc
  Relation From();
  Relation Joins();
  Relation Pivot(Relation input);
  Relation LateralView(Relation input);
  Relation Values();
  Relation Described();
  void Alias(Relation& relation);

  Cursor& cursor_;
  int depth_ = 0;
};

}  // namespace upriver::dialect
