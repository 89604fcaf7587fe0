#include "sql/identifier_clause.h"

#include <algorithm>

#include "base/text.h"
#include "sql/constant.h"
#include "sql/error_lines.h"

namespace upriver {
namespace {

/// A table or an alias may be called identifier too, and then columns or a query follow it in the
/// parentheses.
bool AtIdentifierClause(const Cursor& cursor) {
  if (!cursor.At("IDENTIFIER (")) return false;
  const Token& first = cursor.Peek(2);
  const bool is_call = first.kind == Token::Kind::kWord && cursor.Peek(3).Is("(") && !first.Is("SELECT") &&
                       !first.Is("VALUES") && !first.Is("FROM");
  return first.kind == Token::Kind::kString || first.Is(":") || is_call;
}

/// Nothing unless the text is names with dots between them.
std::optional<std::string> InBackticks(std::string_view text) {
  const std::vector<Token> tokens = Tokenize(text);
  if (tokens.size() % 2 == 1) return std::nullopt;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < tokens.size(); i += 2) {
    const bool is_last = i + 2 == tokens.size();
    if (!tokens[i].is_name() || (!is_last && !tokens[i + 1].Is("."))) return std::nullopt;
    parts.push_back(Format("`{}`", Join(Split(tokens[i].text, '`'), "``")));
  }
  return Join(parts, ".");
}

}  // namespace

std::string SubstituteIdentifiers(std::string statement, const SqlSession& session, const Scope& scope) {
  if (Lower(statement).find("identifier") == std::string::npos) return statement;
  Cursor cursor(statement);
  if (cursor.At("SET")) return statement;
  std::string result;
  std::size_t copied = 0;
  while (!cursor.AtEnd()) {
    if (!AtIdentifierClause(cursor)) {
      cursor.Take();
      continue;
    }
    const std::size_t start = cursor.position();
    const Token& keyword = cursor.Peek();
    cursor.Expect("IDENTIFIER (");
    const std::string_view argument = TakeExpressionText(cursor);
    cursor.Expect(")");

    const Queries queries(session.engine(), session.context());
    TranslateOptions options = queries.translate_options();
    options.parameters = scope.parameters;
    options.catalog = scope.database.catalog;
    options.database = scope.database.database;
    const Constant text(
        queries, ReadPart(statement, argument, [&] { return TranslateExpression(argument, {}, options); }));
    const auto name = text.is_string() ? InBackticks(text.AsText()) : std::nullopt;
    if (!name) {
      cursor.Fail(keyword, Format("IDENTIFIER was given '{}', which is not a name", text.AsText()),
                  "write it as in a statement, such as sales.orders, `unit price` or delta.`/data/orders`");
    }
    const std::string_view clause = cursor.TextSince(start);
    result += Format("{} {} ", std::string_view(statement).substr(copied, keyword.begin - copied), *name);
    result.append(std::ranges::count(clause, '\n'), '\n');
    copied = keyword.begin + clause.size();
  }
  return result.append(statement, copied);
}

}  // namespace upriver
