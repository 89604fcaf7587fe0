#include "sql/statement.h"

#include <array>
#include <set>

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
    {"FSCK", RunRepair},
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
    {"GENERATE", "`upriver files` lists a version's files"},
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
    const bool is_plain = table.kind == TableReference::Kind::kTable && !table.version && !table.timestamp;
    if (!is_plain || table.name.size() > 1 || !names.contains(Lower(table.name[0])))
      return outer.resolve(table);
    return relations.Enclose(
        TranslateWithColumns(Format("{} SELECT * FROM {}", ctes, SparkName(table.name[0])), outer));
  };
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
  TableHandle table = relations.Open(cursor.TakeTableName(), scope);
  if (cursor.At("@") || cursor.At("VERSION AS OF") || cursor.At("TIMESTAMP AS OF")) table.pinned.emplace();
  RequireUnpinned(table);
  return table;
}

Stream RunStatement(SqlSession& session, const Scope& scope, std::string_view text) {
  Statement statement(session, scope, text);
  Cursor& cursor = statement.cursor;
  TakeLeadingCtes(statement);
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
