// RESTORE, REVERT and FSCK REPAIR.

#include <arrow/array/array_base.h>

#include <algorithm>

#include "base/text.h"
#include "base/value_text.h"
#include "dialect/expression.h"
#include "ops/change/restore.h"
#include "ops/change/revert.h"
#include "ops/keep/repair.h"
#include "protocol/arrow_types.h"
#include "sql/constant.h"
#include "sql/error_lines.h"
#include "sql/statement.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

/// The condition with each parameter as a literal, since the commit records it and a later revert compares
/// it.
std::string WithParameterValues(const Statement& statement, std::string_view condition) {
  const std::vector<Token> tokens = Tokenize(condition);
  const std::vector<std::size_t> parameter_places = ParameterPlaces(condition);
  const auto starts_path = [&](const Token& colon) {
    return std::ranges::count(parameter_places, colon.begin) == 0;
  };
  std::string text;
  std::size_t copied = 0;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const Token& colon = tokens[i - 1];
    const auto parameter = statement.scope.parameters.find(tokens[i].text);
    if (!colon.Is(":") || starts_path(colon) || parameter == statement.scope.parameters.end()) continue;
    const Batch value = Collect(statement.queries().Run("SELECT " + parameter->second));
    const Type type = FromArrowSchema(*value->schema()).fields[0].type;
    if (type.is_nested() || type.kind == Type::kBinary) continue;
    // An interval takes only a bare literal.
    const bool is_amount =
        (i > 1 && tokens[i - 2].Is("INTERVAL")) || dialect::IsIntervalUnit(tokens[i + 1].text);
    std::string literal = "NULL";
    if (value->column(0)->IsValid(0)) {
      literal = "'";
      for (const char c : ValueText(*value->column(0), 0, Zone()))
        literal += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
      literal += "'";
      if (type.kind != Type::kString && !is_amount)
        literal = Format("CAST({} AS {})", literal, TypeName({type.kind, type.precision, type.scale}));
    }
    text += condition.substr(copied, colon.begin - copied);
    text += is_amount ? literal : Format("({})", literal);
    copied = tokens[i].end;
  }
  return text.append(condition.substr(copied));
}

/// The clauses that RESTORE and REVERT share, in any order. False if none comes next.
template <typename Settings>
bool TakeUndoClause(Statement& statement, Settings& options) {
  Cursor& cursor = statement.cursor;
  if (options.key.empty() && cursor.Accept("KEY")) {
    options.key = cursor.TakeNameList();
  } else if (options.columns.empty() && cursor.Accept("COLUMNS")) {
    options.columns = cursor.TakeNameList();
  } else if (options.where.empty() && cursor.Accept("WHERE")) {
    options.where = WithParameterValues(statement, TakeExpressionText(cursor));
  } else if (cursor.Accept("DRY RUN")) {
    options.dry_run = true;
  } else {
    return false;
  }
  return true;
}

/// `12`, `'12..15'`, `12 TO 15`, a parameter or a subquery.
Ref TakeVersionOrRange(Statement& statement) {
  Cursor& cursor = statement.cursor;
  if (cursor.At(":") || cursor.At("(")) {
    const std::string_view text = TakeExpressionText(cursor);
    const auto translate = [&] { return TranslateExpression(text, {}, statement.options); };
    const Constant version(statement.queries(), ReadPart(statement.text, text, translate));
    if (!version.is_integer() && !version.is_string())
      throw Error(ErrorCode::kSql, "VERSION takes a whole number or a string");
    return version.AsRef(statement.context());
  }
  if (cursor.Peek().kind != Token::Kind::kNumber || !cursor.Peek(1).Is("TO")) return TakeVersion(cursor);
  const Version first = cursor.TakeInteger();
  cursor.Take();
  return Format("{}..{}", first, cursor.TakeInteger());
}

}  // namespace

Stream RunRestore(Statement& statement) {
  Cursor& cursor = statement.cursor;
  cursor.Accept("TABLE");
  const TableHandle table = statement.relations.Open(cursor.TakeTableName(), statement.scope);
  RequireUnpinned(table);
  cursor.Accept("TO");
  TableReference to;
  if (!TakeAsOf(cursor, statement.options, to)) cursor.Expected("VERSION AS OF or TIMESTAMP AS OF");
  RestoreOptions options{.dry_run = table.is_rehearsal()};
  while (TakeUndoClause(statement, options)) {
  }
  cursor.ExpectEnd();
  return Restore(TableGroup(table), statement.relations.RefOf(table, to), options);
}

Stream RunRevert(Statement& statement) {
  Cursor& cursor = statement.cursor;
  cursor.Accept("TABLE");
  const TableHandle table = statement.TakeTable();
  cursor.Expect("VERSION");
  Commits commits;
  TakeList(cursor, [&] { commits.versions.push_back(TakeVersionOrRange(statement)); });
  RevertOptions options{.dry_run = table.is_rehearsal(), .rehearse = table.is_rehearsal()};
  while (TakeUndoClause(statement, options) || TakeOnConflict(cursor, options.on_conflict)) {
  }
  cursor.ExpectEnd();
  return Revert(TableGroup(table), commits, options);
}

Stream RunRepair(Statement& statement) {
  Cursor& cursor = statement.cursor;
  cursor.Expect("REPAIR TABLE");
  const TableHandle table = statement.TakeTable();
  // As on Databricks, the statement exists to take missing files out of the log.
  const RepairOptions options{.dry_run = cursor.Accept("DRY RUN") || table.is_rehearsal(),
                              .accept_loss = true};
  cursor.ExpectEnd();
  return Repair(table, options, RepairScope::kMissingFiles);
}

}  // namespace upriver
