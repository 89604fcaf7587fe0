// Statements about names: DROP and RENAME of a table, CREATE and DROP DATABASE, and USE.

#include <algorithm>

#include "base/text.h"
#include "session/dropping.h"
#include "sql/statement.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

TableName RequireName(const SqlSession& session, const NameParts& name, const DatabaseName& current,
                      std::string_view verb) {
  if (const auto full = session.Qualify(name, current)) return *full;
  throw Error(ErrorCode::kInvalidArgument, Format("cannot {} a table by its path", verb),
              "only a table with a name in the catalog can be; CREATE TABLE ... LOCATION gives it one");
}

Error NoDatabase(const Catalog& catalog, const DatabaseName& name) {
  return {ErrorCode::kNotFound, Format("there is no database {} in {}", name.database, catalog.Description()),
          "SHOW DATABASES lists them"};
}

}  // namespace

Stream RunDropTable(Statement& statement) {
  Cursor& cursor = statement.cursor;
  SqlSession& session = statement.session;
  const bool if_exists = cursor.Accept("IF EXISTS");
  const NameParts name = cursor.TakeTableName();
  const DropOptions options{.purge = cursor.Accept("PURGE")};
  cursor.ExpectEnd();
  // As in Spark, a view that hides a table is what gets dropped.
  if (statement.relations.IsView(name, statement.scope)) {
    session.views().erase(Lower(name[0]));
    if (DryRun* dry_run = session.dry_run()) dry_run->Would("drop the temporary view " + name[0]);
    return NoResult();
  }
  const TableName full = RequireName(session, name, session.database(), "drop");
  if (!if_exists || session.Find(full)) DropTables(session, {full}, options);
  return NoResult();
}

Stream RunRenameTable(Statement& statement, const NameParts& from) {
  const SqlSession& session = statement.session;
  const TableName old_name = RequireName(session, from, session.database(), "rename");
  const TableName new_name =
      RequireName(session, statement.cursor.TakeTableName(), old_name.parent, "rename");
  statement.cursor.ExpectEnd();
  if (!statement.context().options().branch.empty())
    throw Error(ErrorCode::kDenied, "cannot rename a table on a branch, since names have no branches",
                "leave the branch first");
  DryRun* dry_run = session.dry_run();
  if (dry_run == nullptr) statement.context().RequireWritable("rename a table");
  if (session.Find(new_name)) {
    throw Error(ErrorCode::kAlreadyExists, Format("the table {} already exists", new_name.Text()));
  }
  const CatalogEntry entry = session.Require(old_name);
  if (entry.is_managed) RequireNameReleasable(session, old_name, entry, "move");
  if (dry_run == nullptr) {
    session.catalog().Rename(old_name, new_name);
    return NoResult();
  }
  session.catalog().RequireRenamable(old_name, new_name);
  dry_run->ChangesName(old_name);
  dry_run->ChangesName(new_name);
  if (entry.is_managed) session.ToChange(session.AtEntry(new_name, session.catalog().Place(new_name, {})));
  dry_run->Would(Format("rename {} to {}", old_name.Text(), new_name.Text()));
  return NoResult();
}

Stream RunCreateDatabase(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const bool if_absent = cursor.Accept("IF NOT EXISTS");
  const Token& token = cursor.Peek();
  const DatabaseName name = statement.session.QualifyDatabase(cursor.TakeDottedName());
  if (name.database == "delta")
    cursor.Fail(token, "delta.x means a path, so a database cannot have this name");
  std::optional<std::string> location;
  while (!cursor.AtEnd()) {
    if (cursor.Accept("LOCATION")) {
      location = NormalizeLocation(cursor.TakeString());
    } else {
      if (!cursor.Accept("COMMENT")) cursor.Expected("LOCATION, COMMENT or the end of the statement");
      cursor.TakeString();
      statement.context().Note("a database's comment is not kept");
    }
  }
  if (statement.session.HasDatabase(name)) {
    if (if_absent) return NoResult();
    throw Error(ErrorCode::kAlreadyExists, Format("the database {} already exists", name.database));
  }
  if (DryRun* dry_run = statement.session.dry_run()) {
    statement.session.catalog().RequireValidName(name.database);
    dry_run->ChangesDatabase(name);
    dry_run->Would("create the database " + name.Text());
    return NoResult();
  }
  statement.context().RequireWritable("create a database");
  statement.session.catalog().CreateDatabase(name, location);
  return NoResult();
}

Stream RunDropDatabase(Statement& statement) {
  Cursor& cursor = statement.cursor;
  Catalog& catalog = statement.session.catalog();
  const bool if_exists = cursor.Accept("IF EXISTS");
  const DatabaseName name = statement.session.QualifyDatabase(cursor.TakeDottedName());
  const bool cascades = !cursor.Accept("RESTRICT") && cursor.Accept("CASCADE");
  const DropOptions options{.purge = cursor.Accept("PURGE"), .with_database = true};
  cursor.ExpectEnd();
  if (name.database == "default") throw Error(ErrorCode::kDenied, "the default database cannot be dropped");
  if (!statement.session.HasDatabase(name)) {
    if (if_exists) return NoResult();
    throw NoDatabase(catalog, name);
  }
  DryRun* dry_run = statement.session.dry_run();
  if (dry_run != nullptr) {
    dry_run->ListsTables(name);
  } else {
    statement.context().RequireWritable("drop a database");
  }
  std::vector<TableName> tables;
  for (const std::string& table : catalog.Tables(name)) tables.push_back({name, table});
  if (!tables.empty() && !cascades) {
    throw Error(ErrorCode::kDenied,
                Format("the database {} holds {}", name.database, Plural(std::ssize(tables), "table")),
                "add CASCADE to drop them too");
  }
  DropTables(statement.session, tables, options);
  if (dry_run != nullptr) {
    dry_run->ChangesDatabase(name);
    dry_run->Would("drop the database " + name.Text());
  } else {
    catalog.DropDatabase(name);
  }
  return NoResult();
}

Stream RunUse(Statement& statement) {
  Cursor& cursor = statement.cursor;
  SqlSession& session = statement.session;
  const bool has_keyword = cursor.Peek(1).is_name();
  const bool is_catalog = has_keyword && cursor.Accept("CATALOG");
  if (has_keyword && (cursor.At("DATABASE") || cursor.At("SCHEMA") || cursor.At("NAMESPACE"))) cursor.Take();
  const NameParts parts = cursor.TakeDottedName();
  cursor.ExpectEnd();
  const DatabaseName database = session.QualifyDatabase(parts);
  if (!is_catalog && session.HasDatabase(database)) {
    session.Use(database);
    return NoResult();
  }
  const DatabaseName its_default = session.QualifyDatabase({parts[0], "default"});
  if (parts.size() > 1 || std::ranges::count(session.catalog().Catalogs(), its_default.catalog) == 0) {
    if (!is_catalog) throw NoDatabase(session.catalog(), database);
    throw Error(ErrorCode::kNotFound, Format("there is no catalog {}", PathText(parts)),
                "SHOW CATALOGS lists them");
  }
  session.Use(its_default);
  return NoResult();
}

}  // namespace upriver
