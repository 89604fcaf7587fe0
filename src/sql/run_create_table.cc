// CREATE and REPLACE TABLE, with AS SELECT and CLONE.

#include "base/text.h"
#include "ops/change/alter_table.h"
#include "ops/change/clone.h"
#include "ops/change/existing_table.h"
#include "ops/change/write.h"
#include "session/dropping.h"
#include "sql/dry_run_results.h"
#include "sql/statement.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

struct Creation {
  CreateMode mode = CreateMode::kCreate;
  bool if_absent = false;
  NameParts name;
  TableSpec spec{Type::Struct({})};
  std::optional<std::string> location;
  std::string_view query;
  std::optional<TableReference> clone_source;
  bool is_deep = false;
};

void TakeColumns(Cursor& cursor, Type& schema) {
  TakeList(cursor, [&] {
    if (cursor.At("CHECK (") || (cursor.At("CONSTRAINT") && cursor.Peek(2).Is("CHECK"))) {
      Unsupported(cursor, "a constraint in CREATE TABLE", "add it with ALTER TABLE ... ADD CONSTRAINT");
    }
    if (cursor.At("PRIMARY KEY") || cursor.At("FOREIGN KEY") ||
        (cursor.At("CONSTRAINT") && cursor.Peek(3).Is("KEY"))) {
      Unsupported(cursor, "keys", "Delta tables do not enforce them, so leave this out");
    }
    std::string name = cursor.TakeName();
    schema.fields.push_back(TakeColumn(cursor, std::move(name)));
  });
  cursor.Expect(")");
}

void TakePartitioning(Cursor& cursor, TableSpec& spec) {
  cursor.Expect("(");
  TakeList(cursor, [&] {
    if (cursor.Peek(1).Is("("))
      Unsupported(cursor, "partitioning by an expression", "partition by a generated column");
    const std::string name = spec.partition_by.emplace_back(cursor.TakeName());
    // Hive's form declares the column here.
    if (!cursor.At(",") && !cursor.At(")")) spec.schema.fields.push_back(TakeColumn(cursor, name));
  });
  cursor.Expect(")");
}

void TakeOptions(Cursor& cursor, Creation& creation) {
  const Token& token = cursor.Peek();
  for (const auto& [key, value] : TakeProperties(cursor)) {
    if (Lower(key) == "path") {
      creation.location = value;
    } else if (Lower(key).starts_with("delta.")) {
      creation.spec.properties[key] = value;
    } else {
      cursor.Fail(token, Format("a Delta table has no option '{}'", key), "properties go in TBLPROPERTIES");
    }
  }
}

bool TakeClause(Cursor& cursor, Creation& creation) {
  TableSpec& spec = creation.spec;
  const bool is_clone = creation.clone_source.has_value();
  if (cursor.Accept("LOCATION")) {
    creation.location = cursor.TakeString();
  } else if (cursor.Accept("TBLPROPERTIES")) {
    for (const auto& [key, value] : TakeProperties(cursor)) spec.properties[key] = value;
  } else if (is_clone) {
    return false;
  } else if (cursor.Accept("USING")) {
    if (!cursor.Accept("DELTA")) {
      Unsupported(cursor, "tables in other formats than DELTA",
                  "query a file as parquet.`path` or csv.`path`");
    }
  } else if (cursor.Accept("PARTITIONED BY")) {
    TakePartitioning(cursor, spec);
  } else if (cursor.Accept("CLUSTER BY")) {
    spec.cluster_by = TakeColumnPaths(cursor);
  } else if (cursor.Accept("COMMENT")) {
    spec.description = cursor.TakeString();
  } else if (cursor.Accept("OPTIONS")) {
    TakeOptions(cursor, creation);
  } else {
    return false;
  }
  return true;
}

Creation Parse(Statement& statement, CreateMode mode) {
  Cursor& cursor = statement.cursor;
  Creation creation{mode};
  creation.if_absent = mode == CreateMode::kCreate && cursor.Accept("IF NOT EXISTS");
  creation.name = cursor.TakeTableName();
  if (cursor.At("LIKE")) Unsupported(cursor, "CREATE TABLE LIKE", "edit what SHOW CREATE TABLE gives");
  creation.is_deep = cursor.Accept("DEEP CLONE") || cursor.Accept("CLONE");
  if (creation.is_deep || cursor.Accept("SHALLOW CLONE")) {
    creation.clone_source = TakeTableReference(cursor, statement.options);
  } else if (!cursor.At("( SELECT") && cursor.Accept("(")) {
    TakeColumns(cursor, creation.spec.schema);
  }
  while (TakeClause(cursor, creation)) {
  }
  if (auto comment = creation.spec.properties.extract(kDescriptionProperty))
    creation.spec.description = comment.mapped();
  if (!creation.clone_source && (cursor.Accept("AS") || AtQuery(cursor))) {
    if (!creation.spec.schema.fields.empty()) {
      cursor.Fail(cursor.Peek(), "a table takes its columns from a list or from a query, not both",
                  "create it with the list, then INSERT INTO it");
    }
    creation.query = TakeQueryText(cursor);
  }
  cursor.ExpectEnd();
  return creation;
}

Stream Fill(Statement& statement, Creation& creation, const Destination& to) {
  if (creation.clone_source) {
    const TableHandle source = statement.relations.OpenToRead(creation.clone_source->name, statement.scope);
    const Ref at = statement.relations.RefOf(source, *creation.clone_source);
    if (DryRun* dry_run = statement.session.dry_run(); dry_run != nullptr && !creation.is_deep)
      dry_run->ChangesTags(source.root());
    return Clone(source, statement.relations.StateAt(source, at), to.table,
                 {at, creation.is_deep, creation.spec.properties}, creation.mode != CreateMode::kCreate);
  }
  Stream rows;
  if (!creation.query.empty()) {
    rows = statement.relations.Run(statement.Translate(creation.query));
  } else if (creation.spec.schema.fields.empty()) {
    throw Error(ErrorCode::kInvalidArgument,
                to.state ? "a table that is replaced needs columns"
                         : Format("there is no table at {} to take the columns from", to.table.root()),
                "list the columns, or add AS SELECT");
  }
  creation.spec.properties = statement.session.settings().WithTableDefaults(creation.spec.properties);
  return ApplyAndCountIfRehearsed(
      PlanCreateTable(to.table, to.state, creation.spec, creation.mode, to.is_managed, rows));
}

Stream Create(Statement& statement, CreateMode mode) {
  Creation creation = Parse(statement, mode);
  Destination to = statement.session.Place(creation.name, creation.location);
  const std::string root = to.table.root();
  const std::string label = to.table.name.value_or(root);
  const bool exists = to.state && !to.new_name;
  if (exists && creation.if_absent) return NoResult();
  if (exists && mode == CreateMode::kCreate) {
    throw Error(ErrorCode::kAlreadyExists, Format("the table {} already exists", label),
                "CREATE OR REPLACE TABLE replaces it and keeps its history");
  }
  if (!exists && mode == CreateMode::kReplace) {
    throw Error(ErrorCode::kNotFound, Format("there is no table {} to replace", label),
                "use CREATE OR REPLACE TABLE");
  }
  if (creation.location &&
      CanonicalLocation(NormalizeLocation(*creation.location)) != CanonicalLocation(root)) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the table is at {}, not at {}", root, *creation.location),
                "leave out LOCATION, or choose another name");
  }
  if (to.state) statement.relations.Hold(to.state);
  if (!to.state) RequireVacant(to.table);
  if (to.state && to.new_name) RequireNotDropped(statement.session, to.table);

  Stream result = NoResult();
  if (to.state && mode == CreateMode::kCreate && creation.query.empty() && !creation.clone_source) {
    RequireDescribedBy(to.table, *to.state, creation.spec);
    if (DryRun* dry_run = statement.session.dry_run())
      dry_run->Would(Format("give {} the name {}", root, label));
  } else {
    to.table = statement.session.ToChange(to.table);
    result = Fill(statement, creation, to);
  }
  statement.session.Register(to);
  return result;
}

}  // namespace

Stream RunCreateTable(Statement& statement) { return Create(statement, CreateMode::kCreate); }
Stream RunCreateOrReplaceTable(Statement& statement) {
  return Create(statement, CreateMode::kCreateOrReplace);
}
Stream RunReplaceTable(Statement& statement) { return Create(statement, CreateMode::kReplace); }

}  // namespace upriver
