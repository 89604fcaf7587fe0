// Statements about tables that were dropped: SHOW TABLES DROPPED, UNDROP, PURGE and VACUUM DROPPED TABLES.

#include <arrow/type.h>

#include <algorithm>

#include <set>

#include "base/result_builder.h"
#include "base/text.h"
#include "session/dropping.h"
#include "sql/statement.h"

namespace upriver {
namespace {

constexpr const char* kHowToListDropped =
    "SHOW TABLES DROPPED lists them; one that was purged, or that another engine dropped, is not kept";

/// The first six columns have Databricks' names.
Stream DroppedRows(const std::vector<DroppedTable>& tables) {
  const auto text = [](const char* name) { return arrow::field(name, arrow::utf8()); };
  ResultBuilder rows({text("catalogName"), text("schemaName"), text("tableName"), text("tableId"),
                      text("tableType"), arrow::field("deletedAt", TimestampType()), text("deletedBy"),
                      arrow::field("expiresAt", TimestampType()), text("location")});
  for (const DroppedTable& dropped : tables) {
    const DroppedRecord& record = dropped.record;
    rows.Add({record.name.parent.catalog, record.name.parent.database, record.name.table, record.id,
              record.is_managed ? "MANAGED" : "EXTERNAL", record.dropped, record.user, record.expires,
              record.location});
  }
  return rows.Finish();
}

void RequireKeepsDropped(const SqlSession& session, const DatabaseName& database) {
  if (session.catalog().PlaceForDropped(database)) return;
  throw Error(ErrorCode::kUnsupported,
              Format("upriver keeps no dropped tables for {} in {}", database.Text(),
                     session.catalog().Description()),
              "CREATE TABLE ... LOCATION names an external table again; for a managed one, use the catalog's "
              "own tools");
}

DatabaseName TakeDatabaseOfDropped(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const SqlSession& session = statement.session;
  DatabaseName database = cursor.Accept("IN") || cursor.Accept("FROM")
                              ? session.QualifyDatabase(cursor.TakeDottedName())
                              : session.database();
  if (const DryRun* dry_run = session.dry_run()) dry_run->ListsTables(database);
  RequireKeepsDropped(session, database);
  return database;
}

/// The dropped tables that `name` or `WITH ID '...'` means, last dropped first. There is at least one.
std::vector<DroppedTable> TakeDropped(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const SqlSession& session = statement.session;
  const DryRun* dry_run = session.dry_run();
  if (cursor.Accept("WITH ID")) {
    const std::string id = cursor.TakeString();
    for (const DroppedTable& dropped : DroppedTables(session).List()) {
      if (!EqualsIgnoreCase(dropped.record.id, id)) continue;
      if (dry_run != nullptr) dry_run->UsesName(dropped.record.name);
      return {dropped};
    }
    if (session.HasDatabase(session.database())) RequireKeepsDropped(session, session.database());
    throw Error(ErrorCode::kNotFound, Format("no dropped table has the id '{}'", id), kHowToListDropped);
  }
  const auto name = session.Qualify(cursor.TakeTableName(), session.database());
  if (!name) {
    throw Error(ErrorCode::kInvalidArgument, "a dropped table is known by its name or its id, not by a path",
                kHowToListDropped);
  }
  if (dry_run != nullptr) dry_run->UsesName(*name);
  RequireKeepsDropped(session, name->parent);
  std::vector<DroppedTable> tables = DroppedTables(session).List(name->parent);
  std::erase_if(tables,
                [&](const DroppedTable& dropped) { return dropped.record.name.table != name->table; });
  if (!tables.empty()) return tables;
  throw Error(ErrorCode::kNotFound, Format("there is no dropped table {}", name->Text()), kHowToListDropped);
}

}  // namespace

Stream RunShowDropped(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const DatabaseName database = TakeDatabaseOfDropped(statement);
  const Token& token = cursor.Peek(1);
  const std::int64_t limit = cursor.Accept("LIMIT") ? cursor.TakeInteger() : INT64_MAX;
  if (limit < 0) cursor.Fail(token, "a limit cannot be negative");
  cursor.ExpectEnd();
  const std::vector<DroppedTable> tables = DroppedTables(statement.session).List(database);
  if (tables.empty() && !statement.session.HasDatabase(database)) {
    throw Error(ErrorCode::kNotFound,
                Format("there is no database {}, and no dropped table of one", database.database),
                "SHOW DATABASES lists them");
  }
  if (tables.empty()) {
    std::set<std::string> others;
    for (const DroppedTable& table : DroppedTables(statement.session).List())
      others.insert(table.record.name.parent.database);
    if (!others.empty())
      statement.context().Note(Format("there are dropped tables in {}; add IN and the database",
                                      Join({others.begin(), others.end()})));
  }
  return Limit(DroppedRows(tables), limit);
}

Stream RunUndropTable(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const std::vector<DroppedTable> tables = TakeDropped(statement);
  const auto new_name = cursor.Accept("AS") ? std::optional(Lower(cursor.TakeName())) : std::nullopt;
  cursor.ExpectEnd();
  UndropTables(statement.session, {tables.front()}, new_name);
  if (tables.size() > 1) {
    statement.context().Note(Format(
        "of the {} dropped tables of that name, this is the last; UNDROP TABLE WITH ID chooses another",
        tables.size()));
  }
  return NoResult();
}

Stream RunUndropDatabase(Statement& statement) {
  const SqlSession& session = statement.session;
  const DatabaseName database = session.QualifyDatabase(statement.cursor.TakeDottedName());
  statement.cursor.ExpectEnd();
  if (const DryRun* dry_run = session.dry_run()) dry_run->ListsTables(database);
  RequireKeepsDropped(session, database);
  std::vector<DroppedTable> tables = DroppedTables(session).List(database);
  std::erase_if(tables, [](const DroppedTable& dropped) { return !dropped.record.database_drop_id; });
  if (tables.empty()) {
    throw Error(ErrorCode::kNotFound,
                Format("no table is kept from a drop of the database {}", database.database),
                kHowToListDropped);
  }
  const std::optional<std::string> last_drop = tables.front().record.database_drop_id;
  std::erase_if(tables,
                [&](const DroppedTable& dropped) { return dropped.record.database_drop_id != last_drop; });
  UndropTables(session, tables);
  return NoResult();
}

Stream RunPurgeTable(Statement& statement) {
  const std::vector<DroppedTable> tables = TakeDropped(statement);
  statement.cursor.ExpectEnd();
  if (tables.size() > 1) {
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("{} dropped tables have the name {}", tables.size(), tables.front().record.name.Text()),
        "choose one with PURGE TABLE WITH ID; SHOW TABLES DROPPED gives the ids");
  }
  PurgeDropped(statement.session, tables.front());
  return NoResult();
}

Stream RunVacuumDropped(Statement& statement) {
  DryRun* dry_run = statement.session.dry_run();
  const DatabaseName database = TakeDatabaseOfDropped(statement);
  const bool only_lists = statement.cursor.Accept("DRY RUN") || dry_run != nullptr;
  statement.cursor.ExpectEnd();
  const std::vector<DroppedTable> purged = PurgeExpired(statement.session, database, only_lists);
  if (dry_run != nullptr) {
    for (const DroppedTable& dropped : purged) dry_run->ChangesName(dropped.record.name);
  }
  return DroppedRows(purged);
}

}  // namespace upriver
