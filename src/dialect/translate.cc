#include "dialect/translate.h"

#include <algorithm>

#include "dialect/binder.h"

namespace upriver {
namespace {

using dialect::Binder;
using dialect::Node;
using dialect::Parser;

template <typename Construct>
std::string_view TakeText(Cursor& cursor, Construct (Parser::*take)()) {
  const std::size_t start = cursor.position();
  Parser parser(cursor);
  (parser.*take)();
  return cursor.TextSince(start);
}

Node ParseWhole(Cursor& cursor) {
  Node node = Parser(cursor).Expression();
  if (!cursor.AtEnd()) cursor.Expected("the end of the expression");
  return node;
}

void CollectParameters(const Node& node, std::vector<std::size_t>& places) {
  if (node.kind == Node::kParameter) places.push_back(node.token->begin);
  for (const Node& child : node.children) CollectParameters(child, places);
}

}  // namespace

TranslatedQuery TranslateWithColumns(std::string_view query, const TranslateOptions& options) {
  Cursor cursor(query);
  const dialect::Query parsed = Parser(cursor).TakeQuery();
  cursor.ExpectEnd();
  dialect::Rows rows = Binder(cursor, options).BindQuery(parsed, nullptr);
  TranslatedQuery translated{std::move(rows.sql), Type::Struct({})};
  for (const dialect::Expr& column : rows.columns)
    translated.columns.fields.push_back(dialect::DeclarationOf(column));
  return translated;
}

std::string TranslateQuery(std::string_view query, const TranslateOptions& options) {
  return TranslateWithColumns(query, options).sql;
}

ExpressionTranslator::ExpressionTranslator(const std::vector<InputRelation>& inputs) {
  dialect::Scope scope;
  for (const InputRelation& input : inputs) {
    const std::string prefix = input.alias.empty() ? "" : QuoteIdentifier(input.alias) + ".";
    for (const Field& field : input.columns.fields) {
      scope.columns.push_back({dialect::Declared(prefix + QuoteIdentifier(field.name), field), input.name});
    }
  }
  scope_ = std::make_shared<const dialect::Scope>(std::move(scope));
}

std::string ExpressionTranslator::Translate(std::string_view expression, const TranslateOptions& options,
                                            const std::optional<Type>& as) const {
  Cursor cursor(expression);
  const Node node = ParseWhole(cursor);
  const dialect::Expr value = Binder(cursor, options).Bind(node, *scope_);
  if (!as) return value.sql;
  return dialect::Locate(cursor, *node.token, [&] { return dialect::Assign(value, *as, options.zone).sql; });
}

std::string TranslateExpression(std::string_view expression, const std::vector<InputRelation>& inputs,
                                const TranslateOptions& options, const std::optional<Type>& as) {
  return ExpressionTranslator(inputs).Translate(expression, options, as);
}

std::vector<std::vector<std::string>> ColumnReferences(std::string_view expression) {
  Cursor cursor(expression);
  std::vector<dialect::Names> columns;
  dialect::CollectColumns(ParseWhole(cursor), {}, columns);
  return columns;
}

std::vector<std::size_t> ParameterPlaces(std::string_view expression) {
  Cursor cursor(expression);
  std::vector<std::size_t> places;
  CollectParameters(ParseWhole(cursor), places);
  return places;
}

bool AtQuery(const Cursor& cursor) { return Parser::AtQuery(cursor); }
std::string_view TakeQueryText(Cursor& cursor) { return TakeText(cursor, &Parser::TakeQuery); }
std::string_view TakeExpressionText(Cursor& cursor) { return TakeText(cursor, &Parser::Expression); }
std::string_view TakeRelationText(Cursor& cursor) { return TakeText(cursor, &Parser::RelationPrimary); }

TableReference TakeTableReference(Cursor& cursor, const TranslateOptions& options) {
  return Binder(cursor, options).BindReference(Parser(cursor).TableWithVersion());
}

bool TakeAsOf(Cursor& cursor, const TranslateOptions& options, TableReference& table) {
  dialect::Relation relation{.table = table};
  if (!Parser(cursor).AsOf(relation)) return false;
  table = Binder(cursor, options).BindReference(relation);
  return true;
}

std::string UserMessage(std::string_view duckdb_message) {
  std::string_view rest = duckdb_message;
  for (const std::string_view end : {"\nLINE ", "\n\tCandidate", "\nCandidate", "\nEither add it",
                                     "\nUse \"SET", " when casting from source column"}) {
    rest = rest.substr(0, rest.find(end));
  }
  if (const auto kind = rest.find(" Error: "); kind < 24) rest.remove_prefix(kind + 8);
  if (rest.starts_with("Failure in decode"))
    return "binary data that is not UTF-8 cannot be read as a string; hex and base64 spell any bytes";
  std::string text(Trim(rest));
  if (!text.starts_with("Type ") && !text.starts_with("Overflow ")) return text;
  for (const auto& [theirs, ours] : {std::pair<std::string_view, std::string_view>{"INT8", "TINYINT"},
                                     {"INT16", "SMALLINT"},
                                     {"INT32", "INT"},
                                     {"INT64", "BIGINT"},
                                     {"INT128", "DECIMAL(38,0)"}}) {
    for (std::size_t at = 0; (at = text.find(theirs)) != std::string::npos;)
      text.replace(at, theirs.size(), ours);
  }
  return text;
}

std::string CastTo(const std::string& expression, const Type& from, const Type& to, const Zone& zone) {
  return dialect::Cast({expression, from}, to, &zone).sql;
}

std::vector<std::string> DialectSettings() {
  return {"SET GLOBAL default_null_order = 'nulls_first_on_asc_last_on_desc'"};
}

}  // namespace upriver
