// RESTORE, REVERT and FSCK REPAIR.

#include "ops/change/restore.h"
#include "ops/change/revert.h"
#include "ops/keep/repair.h"
#include "sql/statement.h"
#include "sql/syntax.h"

namespace upriver {

Stream RunRestore(Statement& statement) {
  Cursor& cursor = statement.cursor;
  cursor.Accept("TABLE");
  const TableHandle table = statement.relations.Open(cursor.TakeTableName(), statement.scope);
  RequireUnpinned(table);
  cursor.Accept("TO");
  TableReference to;
  if (!TakeAsOf(cursor, statement.options, to)) cursor.Expected("VERSION AS OF or TIMESTAMP AS OF");
  const RestoreOptions options{.dry_run = cursor.Accept("DRY RUN")};
  cursor.ExpectEnd();
  return Restore(table, statement.relations.RefOf(table, to), options);
}

Stream RunRevert(Statement& statement) {
  Cursor& cursor = statement.cursor;
  cursor.Accept("TABLE");
  const TableHandle table = statement.TakeTable();
  cursor.Expect("VERSION");
  const Ref commit = TakeVersion(cursor);
  RevertOptions options;
  if (cursor.Accept("KEY")) options.key = cursor.TakeNameList();
  if (cursor.Accept("ON CONFLICT SKIP")) {
    options.on_conflict = OnConflict::kSkip;
  } else if (cursor.Accept("ON CONFLICT FORCE")) {
    options.on_conflict = OnConflict::kForce;
  } else if (cursor.Accept("ON CONFLICT") && !cursor.Accept("FAIL")) {
    cursor.Expected("FAIL, SKIP or FORCE");
  }
  options.dry_run = cursor.Accept("DRY RUN");
  cursor.ExpectEnd();
  return Revert(table, commit, options);
}

Stream RunRepair(Statement& statement) {
  Cursor& cursor = statement.cursor;
  cursor.Expect("REPAIR TABLE");
  const TableHandle table = statement.TakeTable();
  // As on Databricks, the statement exists to take missing files out of the log.
  const RepairOptions options{.dry_run = cursor.Accept("DRY RUN") || table.is_rehearsal(),
                              .accept_loss = true};
  cursor.ExpectEnd();
  return Repair(table, options);
}

}  // namespace upriver
