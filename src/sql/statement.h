#pragma once

#include <string>
#include <string_view>

#include "dialect/cursor.h"
#include "sql/relations.h"

namespace upriver {

/// One statement as it is parsed and run. A runner reads it to its end before it changes anything.
struct Statement {
  Statement(SqlSession& its_session, const Scope& its_scope, std::string_view its_text);

  const Context& context() const { return *session.context(); }
  const Queries& queries() const { return relations.queries(); }
  /// A `part` of the text, or the `query` that was made from it, in DuckDB's SQL.
  std::string Translate(std::string_view part, const std::optional<std::string>& query = {}) const;
  /// The table whose name comes next, with no version, to be changed.
  TableHandle TakeTable();
  /// The same, to be read.
  TableHandle TakeTableToRead();

  SqlSession& session;
  const Scope& scope;
  std::string_view text;
  Cursor cursor;
  Relations relations;
  TranslateOptions options;
};

struct StatementResult {
  Stream rows;
  bool is_change = false;  ///< Whether the statement is of a kind that changes tables or names.
};

StatementResult RunStatement(SqlSession& session, const Scope& scope, std::string_view text);

// The runners. Each starts after the words that chose it; see the list in statement.cc.

Stream RunInsert(Statement& statement);
Stream RunUpdate(Statement& statement);
Stream RunDelete(Statement& statement);
Stream RunTruncate(Statement& statement);
Stream RunMerge(Statement& statement);

Stream RunCreateTable(Statement& statement);
Stream RunCreateOrReplaceTable(Statement& statement);
Stream RunReplaceTable(Statement& statement);
Stream RunAlterTable(Statement& statement);
Stream RunCommentOnTable(Statement& statement);
Stream RunCommentOnColumn(Statement& statement);

Stream RunDropTable(Statement& statement);
Stream RunRenameTable(Statement& statement, const NameParts& from);
Stream RunCreateDatabase(Statement& statement);
Stream RunDropDatabase(Statement& statement);
Stream RunUse(Statement& statement);

Stream RunShowDropped(Statement& statement);
Stream RunUndropTable(Statement& statement);
Stream RunUndropDatabase(Statement& statement);
Stream RunPurgeTable(Statement& statement);
Stream RunVacuumDropped(Statement& statement);

Stream RunCreateView(Statement& statement);
Stream RunCreateOrReplaceView(Statement& statement);
Stream RunDropView(Statement& statement);
Stream RunSet(Statement& statement);
Stream RunReset(Statement& statement);

Stream RunDescribe(Statement& statement);
Stream RunShow(Statement& statement);

Stream RunRestore(Statement& statement);
Stream RunRevert(Statement& statement);
Stream RunRepair(Statement& statement);
Stream RunOptimize(Statement& statement);
Stream RunVacuum(Statement& statement);
Stream RunRefresh(Statement& statement);
/// What follows a tag's or a branch's name to say which version it is for.
Ref TakeLabelledVersion(Statement& statement, const TableHandle& table);
Stream RunCreateTag(Statement& statement, const TableHandle& table);
Stream RunDropTag(Statement& statement, const TableHandle& table);

/// Null unless what follows ALTER TABLE and the name is about a branch.
Stream RunBranchChange(Statement& statement, const NameParts& name);
Stream RunShowBranches(Statement& statement);

}  // namespace upriver
