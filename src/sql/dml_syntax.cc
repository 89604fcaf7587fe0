#include "sql/dml_syntax.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "protocol/features.h"
#include "sql/error_lines.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

Expression TakeExpression(Statement& statement, const ExpressionTranslator& translator,
                          const std::optional<Type>& as) {
  const std::string_view text = TakeExpressionText(statement.cursor);
  const auto translate = [&] { return translator.Translate(text, statement.options, as); };
  return {std::string(text), ReadPart(statement.text, text, translate)};
}

}  // namespace

std::optional<std::string> TakeAlias(Cursor& cursor) {
  static constexpr auto kNextClauses = std::to_array({"ON", "SET", "USING", "WHERE"});
  if (cursor.Accept("AS")) return cursor.TakeName();
  if (!cursor.Peek().is_name() ||
      std::ranges::any_of(kNextClauses, [&](auto word) { return cursor.At(word); })) {
    return std::nullopt;
  }
  return cursor.TakeName();
}

NamedTarget TakeTarget(Statement& statement, bool may_have_alias) {
  const std::size_t start = statement.cursor.position();
  const NameParts written = statement.cursor.TakeTableName();
  statement.cursor.Seek(start);
  const TableHandle table = statement.TakeTable();
  const StatePtr state = statement.relations.StateAt(table, {});
  if (Supports(state->definition().protocol(), "collations")) statement.relations.RefuseCollations();
  NameParts name = written;
  if (const auto full = statement.session.Qualify(written, statement.scope.database);
      full && name.size() < 3) {
    name = {full->parent.catalog, full->parent.database, full->table};
  }
  if (const auto alias = may_have_alias ? TakeAlias(statement.cursor) : std::nullopt) name = {*alias};
  return {{table, state, statement.queries(), name.back()},
          {state->definition().schema(), name, name.back()}};
}

const Target& Finish(Statement& statement, NamedTarget& named) {
  statement.cursor.ExpectEnd();
  named.target.is_also_read = statement.relations.ReadsLatest(named.target.table);
  return named.target;
}

Expression TakeCondition(Statement& statement, const std::vector<InputRelation>& inputs) {
  return TakeExpression(statement, ExpressionTranslator(inputs), Type{Type::kBoolean});
}

std::optional<Expression> TakeValue(Statement& statement, const ExpressionTranslator& translator) {
  if (statement.cursor.Accept("DEFAULT")) return std::nullopt;
  return TakeExpression(statement, translator, {});
}

std::vector<Assignment> TakeAssignments(Statement& statement, const std::vector<InputRelation>& inputs) {
  const ExpressionTranslator translator(inputs);
  std::vector<Assignment> assignments;
  TakeList(statement.cursor, [&] {
    ColumnPath column = statement.cursor.TakeDottedName();
    statement.cursor.Expect("=");
    assignments.push_back({std::move(column), TakeValue(statement, translator)});
  });
  return assignments;
}

}  // namespace upriver
