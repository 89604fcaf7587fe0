// SHOW and DESCRIBE.

#include <arrow/type.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/result_builder.h"
#include "base/text.h"
#include "ops/keep/tag.h"
#include "ops/look/describe.h"
#include "ops/look/show.h"
#include "sql/statement.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

bool AcceptIn(Cursor& cursor) { return cursor.Accept("IN") || cursor.Accept("FROM"); }

/// Those of `names` that match one of Spark's patterns, such as `a*|b*`, in order.
std::vector<std::string> Matching(std::vector<std::string> names, const std::string& patterns) {
  const auto matches = [&](const std::string& name) {
    return std::ranges::any_of(Split(patterns, '|'), [&](const std::string& pattern) {
      return fnmatch(std::string(Trim(pattern)).c_str(), name.c_str(), FNM_CASEFOLD) == 0;
    });
  };
  std::erase_if(names, std::not_fn(matches));
  std::ranges::sort(names);
  return names;
}

std::string TakePatterns(Cursor& cursor) {
  std::string patterns =
      cursor.Accept("LIKE") || cursor.Peek().kind == Token::Kind::kString ? cursor.TakeString() : "*";
  cursor.ExpectEnd();
  return patterns;
}

Stream NameRows(const std::string& column, const std::vector<std::string>& names) {
  ResultBuilder rows({arrow::field(column, arrow::utf8())});
  for (const std::string& name : names) rows.Add({name});
  return rows.Finish();
}

Stream ShowTables(Statement& statement, bool only_views) {
  SqlSession& session = statement.session;
  const DatabaseName database = AcceptIn(statement.cursor)
                                    ? session.QualifyDatabase(statement.cursor.TakeDottedName())
                                    : session.database();
  const std::string patterns = TakePatterns(statement.cursor);
  if (session.dry_run() != nullptr && !only_views) session.dry_run()->ListsTables(database);
  ResultBuilder rows({arrow::field("namespace", arrow::utf8()),
                      arrow::field(only_views ? "viewName" : "tableName", arrow::utf8()),
                      arrow::field("isTemporary", arrow::boolean())});
  const auto tables = only_views ? std::vector<std::string>() : session.catalog().Tables(database);
  for (const std::string& name : Matching(tables, patterns)) rows.Add({database.database, name, false});
  std::vector<std::string> views;
  for (const auto& [name, view] : session.views()) views.push_back(name);
  for (const std::string& name : Matching(views, patterns)) rows.Add({"", name, true});
  return rows.Finish();
}

Stream ShowDatabases(Statement& statement) {
  const SqlSession& session = statement.session;
  const std::string catalog =
      AcceptIn(statement.cursor) ? statement.cursor.TakeName() : session.database().catalog;
  const std::string patterns = TakePatterns(statement.cursor);
  if (const DryRun* dry_run = session.dry_run()) dry_run->ListsDatabases();
  const auto names = session.catalog().Databases(session.QualifyDatabase({catalog, ""}).catalog);
  return NameRows("namespace", Matching(names, patterns));
}

Stream ShowCurrent(Statement& statement) {
  statement.cursor.TakeName();
  statement.cursor.ExpectEnd();
  ResultBuilder rows({arrow::field("catalog", arrow::utf8()), arrow::field("namespace", arrow::utf8())});
  rows.Add({statement.session.database().catalog, statement.session.database().database});
  return rows.Finish();
}

struct TableVersion {
  TableHandle table;
  StatePtr state;
};

TableVersion Load(Statement& statement, const TableReference& reference) {
  Relations& relations = statement.relations;
  const TableHandle table = relations.OpenToRead(reference.name, statement.scope);
  return {table, relations.StateAt(table, relations.RefOf(table, reference))};
}

TableVersion TakeLastTable(Statement& statement) {
  const TableReference reference = TakeTableReference(statement.cursor, statement.options);
  statement.cursor.ExpectEnd();
  return Load(statement, reference);
}

/// The columns of a view or a file, which have no more to them. Nothing for a table.
std::optional<Type> PlainColumns(Statement& statement, const TableReference& reference) {
  if (statement.relations.IsTable(reference.name, statement.scope)) return std::nullopt;
  return statement.queries().Describe("SELECT * FROM " +
                                      statement.relations.Resolve(reference, statement.scope));
}

Stream ShowColumns(Statement& statement) {
  Cursor& cursor = statement.cursor;
  if (!AcceptIn(cursor)) cursor.Expected("IN");
  TableReference reference = TakeTableReference(cursor, statement.options);
  if (reference.name.size() == 1 && AcceptIn(cursor))
    reference.name.insert(reference.name.begin(), cursor.TakeName());
  cursor.ExpectEnd();
  const std::optional<Type> plain = PlainColumns(statement, reference);
  const Type schema = plain ? *plain : Load(statement, reference).state->definition().schema();
  std::vector<std::string> names(schema.fields.size());
  std::ranges::transform(schema.fields, names.begin(), &Field::name);
  return NameRows("col_name", names);
}

Stream ShowTableProperties(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const TableReference reference = TakeTableReference(cursor, statement.options);
  std::optional<std::string> key;
  if (cursor.Accept("(")) {
    key = TakePropertyKey(cursor);
    cursor.Expect(")");
  }
  cursor.ExpectEnd();
  return ShowProperties(Load(statement, reference).state->definition(), key);
}

Stream DescribeDatabase(Statement& statement) {
  statement.cursor.Accept("EXTENDED");
  const DatabaseName name = statement.session.QualifyDatabase(statement.cursor.TakeDottedName());
  statement.cursor.ExpectEnd();
  if (const DryRun* dry_run = statement.session.dry_run()) dry_run->ListsTables(name);
  const std::size_t tables = statement.session.catalog().Tables(name).size();
  ResultBuilder rows({arrow::field("info_name", arrow::utf8()), arrow::field("info_value", arrow::utf8())});
  rows.Add({"Catalog Name", name.catalog});
  rows.Add({"Namespace Name", name.database});
  rows.Add({"Tables", std::to_string(tables)});
  return rows.Finish();
}

Stream DescribeHistory(Statement& statement) {
  const TableHandle table = statement.TakeTableToRead();
  std::optional<std::int64_t> limit;
  if (statement.cursor.Accept("LIMIT")) limit = statement.cursor.TakeInteger();
  statement.cursor.ExpectEnd();
  if (statement.session.as_of() == nullptr) return History(table, limit);
  return History(table, limit, statement.relations.EndOfHistory(table));
}

/// Takes a keyword, unless it ends the statement and so is a table's name.
bool AcceptKeyword(Cursor& cursor, std::string_view word) {
  return (cursor.Peek(1).is_name() || cursor.Peek(1).kind == Token::Kind::kString) && cursor.Accept(word);
}

}  // namespace

Stream RunShow(Statement& statement) {
  Cursor& cursor = statement.cursor;
  if (cursor.Accept("TABLES DROPPED")) return RunShowDropped(statement);
  if (cursor.Accept("TABLES")) return ShowTables(statement, false);
  if (cursor.Accept("VIEWS")) return ShowTables(statement, true);
  if (cursor.Accept("DATABASES") || cursor.Accept("SCHEMAS") || cursor.Accept("NAMESPACES")) {
    return ShowDatabases(statement);
  }
  if (cursor.Accept("CATALOGS")) {
    return NameRows("catalog", Matching(statement.session.catalog().Catalogs(), TakePatterns(cursor)));
  }
  if (cursor.Accept("CURRENT")) return ShowCurrent(statement);
  if (cursor.Accept("COLUMNS")) return ShowColumns(statement);
  if (cursor.Accept("TBLPROPERTIES")) return ShowTableProperties(statement);
  if (cursor.Accept("PARTITIONS")) {
    const auto [table, state] = TakeLastTable(statement);
    return ShowPartitions(table, *state);
  }
  if (cursor.Accept("CREATE TABLE")) {
    const auto [table, state] = TakeLastTable(statement);
    return ShowCreateTable(table, *state, table.name);
  }
  if (cursor.Accept("BRANCHES")) {
    AcceptIn(cursor);
    return RunShowBranches(statement);
  }
  if (!cursor.Accept("TAGS")) {
    cursor.Expected(
        "TABLES, DATABASES, VIEWS, COLUMNS, TBLPROPERTIES, PARTITIONS, TAGS, BRANCHES or CREATE TABLE");
  }
  AcceptIn(cursor);
  const TableHandle table = statement.TakeTableToRead();
  cursor.ExpectEnd();
  if (const DryRun* dry_run = statement.session.dry_run()) dry_run->UsesTags(table.root());
  return ListTags(table);
}

Stream RunDescribe(Statement& statement) {
  Cursor& cursor = statement.cursor;
  if (AcceptKeyword(cursor, "HISTORY")) return DescribeHistory(statement);
  if (AcceptKeyword(cursor, "DETAIL")) {
    const auto [table, state] = TakeLastTable(statement);
    return Detail(table, *state, table.name);
  }
  if (AcceptKeyword(cursor, "DATABASE") || AcceptKeyword(cursor, "SCHEMA") ||
      AcceptKeyword(cursor, "NAMESPACE")) {
    return DescribeDatabase(statement);
  }
  if (!AcceptKeyword(cursor, "TABLE") && (AcceptKeyword(cursor, "QUERY") || AtQuery(cursor))) {
    const std::string_view query = TakeQueryText(cursor);
    cursor.ExpectEnd();
    return DescribeColumns(statement.queries().Describe(statement.Translate(query)));
  }
  const bool is_extended = AcceptKeyword(cursor, "EXTENDED") || AcceptKeyword(cursor, "FORMATTED");
  const TableReference reference = TakeTableReference(cursor, statement.options);
  cursor.ExpectEnd();
  if (const auto columns = PlainColumns(statement, reference)) return DescribeColumns(*columns);
  const auto [table, state] = Load(statement, reference);
  return DescribeTable(table, *state, table.name, is_extended);
}

}  // namespace upriver
