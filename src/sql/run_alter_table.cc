// ALTER TABLE and COMMENT ON.

#include "base/text.h"
#include "ops/change/alter_columns.h"
#include "ops/change/alter_table.h"
#include "sql/statement.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

bool AcceptColumns(Cursor& cursor) { return cursor.Accept("COLUMNS") || cursor.Accept("COLUMN"); }

std::vector<NewColumn> TakeNewColumns(Cursor& cursor) {
  std::vector<NewColumn> columns;
  TakeWrappedList(cursor, [&] {
    ColumnPath parent = cursor.TakeDottedName();
    Field field = TakeColumn(cursor, parent.back());
    parent.pop_back();
    columns.push_back({std::move(parent), std::move(field), TakePosition(cursor)});
  });
  cursor.ExpectEnd();
  return columns;
}

ColumnChange TakeColumnChange(Cursor& cursor) {
  ColumnChange change{cursor.TakeDottedName()};
  if (cursor.Accept("TYPE")) {
    change.type = TakeType(cursor);
  } else if (cursor.Accept("SET NOT NULL")) {
    change.nullable = false;
  } else if (cursor.Accept("DROP NOT NULL")) {
    change.nullable = true;
  } else if (cursor.Accept("SET DEFAULT")) {
    change.default_value = TakeExpressionText(cursor);
  } else if (cursor.Accept("DROP DEFAULT")) {
    change.default_value = "";
  } else if (cursor.Accept("SYNC IDENTITY")) {
    change.sync_identity = true;
  } else if (!cursor.At("COMMENT") && !cursor.At("FIRST") && !cursor.At("AFTER")) {
    // Hive's form repeats the name and the type.
    if (!cursor.Peek(1).is_name()) cursor.Expected("TYPE, COMMENT, FIRST, AFTER, SET, DROP or SYNC IDENTITY");
    if (!IsWithin({cursor.Peek().text}, {change.column.back()})) {
      Unsupported(cursor, "renaming with CHANGE COLUMN", "use RENAME COLUMN");
    }
    cursor.Take();
    change.type = TakeType(cursor);
  }
  if (cursor.Accept("COMMENT")) change.comment = cursor.TakeString();
  change.position = TakePosition(cursor);
  return change;
}

void Alter(EditPlan plan) { Apply(std::move(plan)); }

void RunAdd(Cursor& cursor, const TableHandle& table) {
  if (AcceptColumns(cursor)) return Alter(PlanAddColumns(table, TakeNewColumns(cursor)));
  if (!cursor.Accept("CONSTRAINT")) cursor.Expected("COLUMNS or CONSTRAINT");
  const std::string name = cursor.TakeName();
  cursor.Expect("CHECK (");
  const std::string condition(TakeExpressionText(cursor));
  cursor.Expect(")");
  cursor.ExpectEnd();
  Alter(PlanAddConstraint(table, name, condition));
}

void RunDrop(Cursor& cursor, const TableHandle& table) {
  if (cursor.At("FEATURE")) {
    Unsupported(cursor, "DROP FEATURE",
                "copy the rows to a table without it, with CREATE TABLE ... AS SELECT");
  }
  if (cursor.At("PARTITION")) Unsupported(cursor, "DROP PARTITION", "use DELETE FROM ... WHERE");
  if (cursor.Accept("CONSTRAINT")) {
    const bool if_exists = cursor.Accept("IF EXISTS");
    const std::string name = cursor.TakeName();
    cursor.ExpectEnd();
    Alter(PlanDropConstraint(table, name, if_exists));
    return;
  }
  if (!AcceptColumns(cursor)) cursor.Expected("COLUMN, CONSTRAINT or TAG");
  const bool if_exists = cursor.Accept("IF EXISTS");
  const std::vector<ColumnPath> columns = TakeColumnPaths(cursor);
  cursor.ExpectEnd();
  Alter(PlanDropColumns(table, columns, if_exists));
}

void RunChange(Cursor& cursor, const TableHandle& table) {
  cursor.Accept("COLUMN");
  std::vector<ColumnChange> changes;
  TakeList(cursor, [&] { changes.push_back(TakeColumnChange(cursor)); });
  cursor.ExpectEnd();
  Alter(PlanChangeColumns(table, changes));
}

void RunRenameColumn(Cursor& cursor, const TableHandle& table) {
  const ColumnPath column = cursor.TakeDottedName();
  cursor.Expect("TO");
  const std::string name = cursor.TakeName();
  cursor.ExpectEnd();
  Alter(PlanRenameColumn(table, column, name));
}

void RunReplaceColumns(Cursor& cursor, const TableHandle& table) {
  Type schema = Type::Struct({});
  TakeWrappedList(cursor, [&] {
    std::string name = cursor.TakeName();
    schema.fields.push_back(TakeColumn(cursor, std::move(name)));
  });
  cursor.ExpectEnd();
  Alter(PlanReplaceColumns(table, schema));
}

void RunSetProperties(Cursor& cursor, const TableHandle& table) {
  const Properties properties = TakeProperties(cursor);
  cursor.ExpectEnd();
  Alter(PlanSetProperties(table, properties));
}

void RunUnsetProperties(Cursor& cursor, const TableHandle& table) {
  const bool if_exists = cursor.Accept("IF EXISTS");
  std::vector<std::string> keys;
  TakeWrappedList(cursor, [&] { keys.push_back(TakePropertyKey(cursor)); });
  cursor.ExpectEnd();
  Alter(PlanUnsetProperties(table, keys, if_exists));
}

void RunClusterBy(Cursor& cursor, const TableHandle& table) {
  const auto columns = cursor.Accept("NONE") ? std::vector<ColumnPath>() : TakeColumnPaths(cursor);
  cursor.ExpectEnd();
  Alter(PlanClusterBy(table, columns));
}

std::string TakeComment(Cursor& cursor) {
  cursor.Expect("IS");
  std::string comment = cursor.Accept("NULL") ? "" : cursor.TakeString();
  cursor.ExpectEnd();
  return comment;
}

/// The result of a statement that has changed the table's definition.
Stream Altered(const Statement& statement, const TableHandle& table) {
  if (DryRun* dry_run = statement.session.dry_run())
    dry_run->Would(Format("alter {}", table.name.value_or(table.root())));
  return NoResult();
}

}  // namespace

Stream RunAlterTable(Statement& statement) {
  static const std::vector<std::pair<std::string_view, void (*)(Cursor&, const TableHandle&)>> kForms = {
      {"ADD", RunAdd},
      {"ALTER", RunChange},
      {"CHANGE", RunChange},
      {"CLUSTER BY", RunClusterBy},
      {"DROP", RunDrop},
      {"RENAME COLUMN", RunRenameColumn},
      {"REPLACE COLUMNS", RunReplaceColumns},
      {"SET TBLPROPERTIES", RunSetProperties},
      {"UNSET TBLPROPERTIES", RunUnsetProperties},
  };
  Cursor& cursor = statement.cursor;
  const std::size_t start = cursor.position();
  const NameParts name = cursor.TakeTableName();
  if (Stream result = RunBranchChange(statement, name)) return result;
  cursor.Seek(start);
  const TableHandle table = statement.TakeTable();
  if (cursor.Accept("RENAME TO")) return RunRenameTable(statement, name);
  if (cursor.Accept("CREATE TAG")) return RunCreateTag(statement, table);
  if (cursor.Accept("DROP TAG")) return RunDropTag(statement, table);
  for (const auto& [words, run] : kForms) {
    if (!cursor.Accept(words)) continue;
    run(cursor, table);
    return Altered(statement, table);
  }
  if (cursor.At("SET LOCATION")) {
    Unsupported(cursor, "SET LOCATION", "give the other location a name with CREATE TABLE ... LOCATION");
  }
  cursor.Expected(
      "ADD, ALTER COLUMN, CLUSTER BY, CREATE TAG, DROP, RENAME, SET TBLPROPERTIES or UNSET TBLPROPERTIES");
}

Stream RunCommentOnTable(Statement& statement) {
  const TableHandle table = statement.TakeTable();
  Alter(PlanSetProperties(table, {{kDescriptionProperty, TakeComment(statement.cursor)}}));
  return Altered(statement, table);
}

Stream RunCommentOnColumn(Statement& statement) {
  NameParts name = statement.cursor.TakeDottedName();
  if (name.size() < 2) statement.cursor.Expected("'.' and the column");
  const ColumnChange change{.column = {name.back()}, .comment = TakeComment(statement.cursor)};
  name.pop_back();
  const TableHandle table = statement.relations.Open(name, statement.scope);
  RequireUnpinned(table);
  Alter(PlanChangeColumns(table, {change}));
  return Altered(statement, table);
}

}  // namespace upriver
