#include "sql/statement.h"

#include <array>

#include "base/text.h"
#include "sql/error_lines.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

struct Runner {
  std::string_view words;
  Stream (*run)(Statement&);
};

constexpr auto kRunners = std::to_array<Runner>({
    {"ALTER TABLE", RunAlterTable},
    {"COMMENT ON COLUMN", RunCommentOnColumn},
    {"COMMENT ON TABLE", RunCommentOnTable},
    {"CREATE DATABASE", RunCreateDatabase},
    {"CREATE EXTERNAL TABLE", RunCreateTable},
    {"CREATE NAMESPACE", RunCreateDatabase},
    {"CREATE OR REPLACE TABLE", RunCreateOrReplaceTable},
    {"CREATE OR REPLACE TEMP VIEW", RunCreateOrReplaceView},
    {"CREATE OR REPLACE TEMPORARY VIEW", RunCreateOrReplaceView},
    {"CREATE SCHEMA", RunCreateDatabase},
    {"CREATE TABLE", RunCreateTable},
    {"CREATE TEMP VIEW", RunCreateView},
    {"CREATE TEMPORARY VIEW", RunCreateView},
    {"DELETE", RunDelete},
    {"DESC", RunDescribe},
    {"DESCRIBE", RunDescribe},
    {"DROP DATABASE", RunDropDatabase},
    {"DROP NAMESPACE", RunDropDatabase},
    {"DROP SCHEMA", RunDropDatabase},
    {"DROP TABLE", RunDropTable},
    {"DROP VIEW", RunDropView},
    {"INSERT", RunInsert},
    {"MERGE", RunMerge},
    {"OPTIMIZE", RunOptimize},
    {"REFRESH", RunRefresh},
    {"REPLACE TABLE", RunReplaceTable},
    {"RESET", RunReset},
    {"RESTORE", RunRestore},
    {"REVERT", RunRevert},
    {"SET", RunSet},
    {"SHOW", RunShow},
    {"TRUNCATE", RunTruncate},
    {"UPDATE", RunUpdate},
    {"USE", RunUse},
    {"VACUUM", RunVacuum},
});

struct Refusal {
  std::string_view words;
  std::string_view instead;
};

constexpr std::string_view kOneCommitEach = "each statement is a commit of its own, which RESTORE undoes";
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
    {"EXPLAIN", "`upriver files TABLE --where ...` shows which files a condition reads"},
    {"FSCK", "`upriver verify` finds missing files"},
    {"GENERATE", "`upriver files` lists a version's files"},
    {"REORG", "OPTIMIZE rewrites files that have many deleted rows"},
    {"ROLLBACK", kOneCommitEach},
});

/// Takes a WITH clause, if what follows it is an INSERT or a MERGE.
std::string_view TakeLeadingCtes(Cursor& cursor) {
  if (!cursor.At("WITH")) return {};
  while (!cursor.AtEnd()) {
    if (!SkipParentheses(cursor)) {
      cursor.Take();
    } else if (cursor.At("INSERT") || cursor.At("MERGE")) {
      return cursor.TextSince(0);
    }
  }
  cursor.Seek(0);
  return {};
}

}  // namespace

Statement::Statement(SqlSession& its_session, const Scope& its_scope, std::string_view its_text)
    : session(its_session),
      scope(its_scope),
      text(its_text),
      cursor(text),
      relations(session),
      options(relations.Options(scope)) {}

std::string Statement::Translate(std::string_view part, std::optional<std::string> query) const {
  if (!query) query = part;
  if (!ctes.empty()) query = Format("{} {}", ctes, *query);
  return ReadPart(text, ctes.empty() ? part : ctes, [&] { return TranslateQuery(*query, options); });
}

TableHandle Statement::TakeTable() {
  TableHandle table = relations.Open(cursor.TakeTableName(), scope);
  if (cursor.At("@") || cursor.At("VERSION AS OF") || cursor.At("TIMESTAMP AS OF")) table.pinned.emplace();
  RequireUnpinned(table);
  return table;
}

Stream RunStatement(SqlSession& session, const Scope& scope, std::string_view text) {
  Statement statement(session, scope, text);
  Cursor& cursor = statement.cursor;
  statement.ctes = TakeLeadingCtes(cursor);
  if (AtQuery(cursor)) return statement.relations.Run(statement.Translate(text));
  for (const auto& [words, run] : kRunners) {
    if (cursor.Accept(words)) return run(statement);
  }
  for (const auto& [words, instead] : kRefusals) {
    if (cursor.At(words)) Unsupported(cursor, words, instead);
  }
  if (cursor.Accept("CREATE") || cursor.Accept("DROP")) cursor.Expected("TABLE, DATABASE or TEMP VIEW");
  if (cursor.Accept("ALTER")) cursor.Expected("TABLE");
  cursor.Expected("a statement, such as SELECT, DESCRIBE HISTORY or RESTORE");
}

}  // namespace upriver
