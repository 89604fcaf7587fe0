#include "sql/statement.h"

#include <arrow/type.h>

#include <array>
#include <set>

#include "base/text.h"
#include "sql/dry_run_results.h"
#include "sql/error_lines.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

enum class Effect { kChangesTables, kChangesNames, kLeavesTables };

struct Runner {
  std::string_view words;
  Stream (*run)(Statement&);
  Effect effect = Effect::kChangesTables;
};

constexpr auto kRunners = std::to_array<Runner>({
    {"ALTER TABLE", RunAlterTable},
    {"COMMENT ON COLUMN", RunCommentOnColumn},
    {"COMMENT ON TABLE", RunCommentOnTable},
    {"CREATE DATABASE", RunCreateDatabase, Effect::kChangesNames},
    {"CREATE EXTERNAL TABLE", RunCreateTable},
    {"CREATE NAMESPACE", RunCreateDatabase, Effect::kChangesNames},
    {"CREATE OR REPLACE TABLE", RunCreateOrReplaceTable},
    {"CREATE OR REPLACE TEMP VIEW", RunCreateOrReplaceView, Effect::kLeavesTables},
    {"CREATE OR REPLACE TEMPORARY VIEW", RunCreateOrReplaceView, Effect::kLeavesTables},
    {"CREATE SCHEMA", RunCreateDatabase, Effect::kChangesNames},
    {"CREATE TABLE", RunCreateTable},
    {"CREATE TEMP VIEW", RunCreateView, Effect::kLeavesTables},
    {"CREATE TEMPORARY VIEW", RunCreateView, Effect::kLeavesTables},
    {"DELETE", RunDelete},
    {"DESC", RunDescribe, Effect::kLeavesTables},
    {"DESCRIBE", RunDescribe, Effect::kLeavesTables},
    {"DROP DATABASE", RunDropDatabase, Effect::kChangesNames},
    {"DROP NAMESPACE", RunDropDatabase, Effect::kChangesNames},
    {"DROP SCHEMA", RunDropDatabase, Effect::kChangesNames},
    {"DROP TABLE", RunDropTable, Effect::kChangesNames},
    {"DROP VIEW", RunDropView, Effect::kLeavesTables},
    {"FSCK", RunRepair},
    {"INSERT", RunInsert},
    {"MERGE", RunMerge},
    {"OPTIMIZE", RunOptimize},
    {"PURGE TABLE", RunPurgeTable, Effect::kChangesNames},
    {"REFRESH", RunRefresh, Effect::kLeavesTables},
    {"REPLACE TABLE", RunReplaceTable},
    {"RESET", RunReset, Effect::kLeavesTables},
    {"RESTORE", RunRestore},
    {"REVERT", RunRevert},
    {"SET", RunSet, Effect::kLeavesTables},
    {"SHOW", RunShow, Effect::kLeavesTables},
    {"TRUNCATE", RunTruncate},
    {"UNDROP DATABASE", RunUndropDatabase, Effect::kChangesNames},
    {"UNDROP SCHEMA", RunUndropDatabase, Effect::kChangesNames},
    {"UNDROP TABLE", RunUndropTable, Effect::kChangesNames},
    {"UPDATE", RunUpdate},
    {"USE", RunUse, Effect::kLeavesTables},
    {"VACUUM DROPPED TABLES", RunVacuumDropped, Effect::kChangesNames},
    {"VACUUM", RunVacuum},
});

struct Refusal {
  std::string_view words;
  std::string_view instead;
};

constexpr std::string_view kOneCommitEach = "each statement is a commit of its own, which RESTORE undoes";
constexpr std::string_view kNoWidgets = "leave it out, and give each :name a value with --param NAME=VALUE";
constexpr std::string_view kOnlyTempViews = "use CREATE OR REPLACE TEMP VIEW";

constexpr auto kRefusals = std::to_array<Refusal>({
    {"ANALYZE", "statistics are collected on every write"},
    {"BEGIN", kOneCommitEach},
    {"CACHE", "leave it out"},
    {"COMMIT", kOneCommitEach},
    {"CONVERT TO DELTA", "copy the rows: CREATE TABLE t AS SELECT * FROM parquet.`/data/folder`"},
    {"COPY INTO", "use INSERT INTO t SELECT * FROM csv.`orders.csv`, or `upriver write`"},
    {"CREATE CATALOG", "the warehouse is one catalog, called main; CREATE DATABASE divides it"},
    {"CREATE GLOBAL", kOnlyTempViews},
    {"CREATE OR REPLACE GLOBAL", kOnlyTempViews},
    {"CREATE OR REPLACE VIEW", kOnlyTempViews},
    {"CREATE VIEW", kOnlyTempViews},
    {"CREATE WIDGET", kNoWidgets},
    {"EXPLAIN", "`upriver files TABLE --where ...` shows which files a condition reads"},
    {"GENERATE", "`upriver files` lists a version's files"},
    {"REMOVE WIDGET", kNoWidgets},
    {"REORG", "OPTIMIZE rewrites files that have many deleted rows"},
    {"ROLLBACK", kOneCommitEach},
});

/// Takes a WITH clause if what follows it changes a table, and lets all of the statement's queries name them.
void TakeLeadingCtes(Statement& statement) {
  Cursor& cursor = statement.cursor;
  if (!cursor.Accept("WITH")) return;
  cursor.Accept("RECURSIVE");
  std::set<std::string> names;
  TakeList(cursor, [&] {
    names.insert(Lower(cursor.TakeName()));
    SkipParentheses(cursor);
    if (cursor.Accept("AS")) SkipParentheses(cursor);
  });
  if (!cursor.At("INSERT") && !cursor.At("UPDATE") && !cursor.At("DELETE") && !cursor.At("MERGE")) {
    cursor.Seek(0);
    return;
  }
  // Each name is resolved by translating the whole clause again, with a query of that one name after it.
  statement.options.resolve = [names, ctes = cursor.TextSince(0), &relations = statement.relations,
                               outer = statement.options](const TableReference& table) {
    const bool is_plain = table.kind == TableReference::Kind::kTable && !table.names_a_version();
    if (!is_plain || table.name.size() > 1 || !names.contains(Lower(table.name[0])))
      return outer.resolve(table);
    return relations.Enclose(
        TranslateWithColumns(Format("{} SELECT * FROM {}", ctes, SparkName(table.name[0])), outer));
  };
}

TableHandle WithNoVersion(TableHandle table, const Cursor& cursor) {
  if (cursor.At("@") || cursor.At("VERSION AS OF") || cursor.At("TIMESTAMP AS OF")) table.pinned.emplace();
  RequireUnpinned(table);
  return table;
}

/// For a statement that has been read to its end. In others, those two words could be a table and its alias.
bool HasOwnDryRun(Cursor& cursor, std::string_view words) {
  if (!words.starts_with("VACUUM") && words != "RESTORE" && words != "REVERT" && words != "FSCK")
    return false;
  cursor.Seek(cursor.position() - 2);
  return cursor.At("DRY RUN");
}

Stream RunChangingStatement(Statement& statement, const Runner& runner) {
  statement.session.RequireUnconfined(Format("run {}", runner.words));
  if (statement.session.as_of() != nullptr) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("cannot run {} while tables are read as of the past", runner.words),
                "leave out --at, and give each table that it reads a VERSION AS OF or TIMESTAMP AS OF");
  }
  if (runner.effect == Effect::kChangesNames && !statement.context().options().branch.empty()) {
    throw Error(ErrorCode::kDenied,
                Format("cannot run {} on a branch, since names have no branches", runner.words),
                "leave the branch first");
  }
  Stream result = runner.run(statement);
  DryRun* dry_run = statement.session.dry_run();
  if (dry_run == nullptr) return result;
  if (HasOwnDryRun(statement.cursor, runner.words)) dry_run->ForgetStatement();
  return result->schema()->num_fields() > 0 ? result : ActionRows(*dry_run);
}

}  // namespace

Statement::Statement(SqlSession& its_session, const Scope& its_scope, std::string_view its_text)
    : session(its_session),
      scope(its_scope),
      text(its_text),
      cursor(text),
      relations(session),
      options(relations.Options(scope)) {}

std::string Statement::Translate(std::string_view part, const std::optional<std::string>& query) const {
  return ReadPart(text, part, [&] { return TranslateQuery(query ? *query : part, options); });
}

TableHandle Statement::TakeTable() {
  return WithNoVersion(relations.Open(cursor.TakeTableName(), scope), cursor);
}

TableHandle Statement::TakeTableToRead() {
  return WithNoVersion(relations.OpenToRead(cursor.TakeTableName(), scope), cursor);
}

StatementResult RunStatement(SqlSession& session, const Scope& scope, std::string_view text) {
  Statement statement(session, scope, text);
  Cursor& cursor = statement.cursor;
  TakeLeadingCtes(statement);
  if (AtQuery(cursor)) return {statement.relations.Run(statement.Translate(text))};
  for (const Runner& runner : kRunners) {
    if (!cursor.Accept(runner.words)) continue;
    if (runner.effect == Effect::kLeavesTables) return {runner.run(statement)};
    return {RunChangingStatement(statement, runner), true};
  }
  for (const auto& [words, instead] : kRefusals) {
    if (cursor.At(words)) Unsupported(cursor, words, instead);
  }
  if (cursor.Accept("CREATE") || cursor.Accept("DROP")) cursor.Expected("TABLE, DATABASE or TEMP VIEW");
  if (cursor.Accept("UNDROP")) cursor.Expected("TABLE or DATABASE");
  if (cursor.Accept("ALTER") || cursor.Accept("PURGE")) cursor.Expected("TABLE");
  cursor.Expected("a statement, such as SELECT, DESCRIBE HISTORY or RESTORE");
}

}  // namespace upriver
