// CREATE BRANCH, MERGE BRANCH, DROP BRANCH and SHOW BRANCHES.

#include <algorithm>

#include "ops/branch/branches.h"
#include "ops/branch/merge_branch.h"
#include "sql/statement.h"
#include "sql/syntax.h"
#include "table/branch_record.h"

namespace upriver {
namespace {

/// These statements are about the table itself, whichever branch the session is on.
TableHandle TrunkOf(const Statement& statement, const NameParts& name) {
  if (!statement.relations.IsTable(name, statement.scope))
    return statement.relations.OpenToRead(name, statement.scope);
  const TableHandle table = statement.session.OpenItself(name, statement.scope.database);
  Options options = table.context().options();
  options.branch.clear();
  return table.For(table.context().With(std::move(options)));
}

bool HasBranch(const TableHandle& table, const std::string& name) {
  return std::ranges::count(BranchNames(table), name) > 0;
}

Stream RunCreateBranch(Statement& statement, const TableHandle& table) {
  Cursor& cursor = statement.cursor;
  const bool if_absent = cursor.Accept("IF NOT EXISTS");
  const std::string name = TakeLabel(cursor);
  BranchOptions options{.at = TakeLabelledVersion(statement, table)};
  options.copy = cursor.Accept("COPY");
  cursor.ExpectEnd();
  return if_absent && HasBranch(table, name) ? NoResult() : CreateBranch(TableGroup(table), name, options);
}

Stream RunDropBranch(Cursor& cursor, const TableHandle& table) {
  const bool if_exists = cursor.Accept("IF EXISTS");
  const std::string name = TakeLabel(cursor);
  const bool force = cursor.Accept("FORCE");
  cursor.ExpectEnd();
  return if_exists && !HasBranch(table, name) ? NoResult() : DropBranch(TableGroup(table), name, force);
}

Stream RunMergeBranch(Cursor& cursor, const TableHandle& table) {
  const std::string name = TakeLabel(cursor);
  MergeOptions options;
  if (cursor.Accept("KEY")) options.key = cursor.TakeNameList();
  TakeOnConflict(cursor, options.on_conflict);
  options.dry_run = cursor.Accept("DRY RUN") || table.is_rehearsal();
  cursor.ExpectEnd();
  return MergeBranch(TableGroup(table), name, options);
}

}  // namespace

Stream RunBranchChange(Statement& statement, const NameParts& name) {
  Cursor& cursor = statement.cursor;
  if (!cursor.At("CREATE BRANCH") && !cursor.At("DROP BRANCH") && !cursor.At("MERGE BRANCH")) return nullptr;
  const TableHandle trunk = TrunkOf(statement, name);
  if (const DryRun* dry_run = statement.session.dry_run()) {
    for (const std::string& branch : BranchNames(trunk)) dry_run->UsesFiles(BranchLocation(trunk, branch));
  }
  const TableHandle table = statement.session.ToChange(trunk);
  if (cursor.Accept("CREATE BRANCH")) return RunCreateBranch(statement, table);
  if (cursor.Accept("DROP BRANCH")) return RunDropBranch(cursor, table);
  cursor.Expect("MERGE BRANCH");
  return RunMergeBranch(cursor, table);
}

Stream RunShowBranches(Statement& statement) {
  const TableHandle table = TrunkOf(statement, statement.cursor.TakeTableName());
  statement.cursor.ExpectEnd();
  return ListBranches(table);
}

}  // namespace upriver
