// RESTORE, REVERT and FSCK REPAIR.

#include "base/text.h"
#include "ops/change/restore.h"
#include "ops/change/revert.h"
#include "ops/keep/repair.h"
#include "sql/statement.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

/// The clauses that RESTORE and REVERT share, in any order. False if none comes next.
template <typename Settings>
bool TakeUndoClause(Cursor& cursor, Settings& options) {
  if (options.key.empty() && cursor.Accept("KEY")) {
    options.key = cursor.TakeNameList();
  } else if (options.columns.empty() && cursor.Accept("COLUMNS")) {
    options.columns = cursor.TakeNameList();
  } else if (options.where.empty() && cursor.Accept("WHERE")) {
    options.where = TakeExpressionText(cursor);
  } else if (cursor.Accept("DRY RUN")) {
    options.dry_run = true;
  } else {
    return false;
  }
  return true;
}

bool TakeConflictClause(Cursor& cursor, RevertOptions& options) {
  if (!cursor.Accept("ON CONFLICT")) return false;
  if (cursor.Accept("SKIP")) {
    options.on_conflict = OnConflict::kSkip;
  } else if (cursor.Accept("FORCE")) {
    options.on_conflict = OnConflict::kForce;
  } else if (!cursor.Accept("FAIL")) {
    cursor.Expected("FAIL, SKIP or FORCE");
  }
  return true;
}

/// `12`, `'12..15'` or `12 TO 15`.
Ref TakeVersionOrRange(Cursor& cursor) {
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
  while (TakeUndoClause(cursor, options)) {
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
  TakeList(cursor, [&] { commits.versions.push_back(TakeVersionOrRange(cursor)); });
  RevertOptions options{.dry_run = table.is_rehearsal(), .rehearse = table.is_rehearsal()};
  while (TakeUndoClause(cursor, options) || TakeConflictClause(cursor, options)) {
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
