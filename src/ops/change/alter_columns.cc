#include "ops/change/alter_columns.h"

#include <algorithm>

#include "base/text.h"
#include "edit/column_edits.h"

namespace upriver {
namespace {

ColumnPath Child(ColumnPath parent, const std::string& name) {
  parent.push_back(name);
  return parent;
}

/// A column as history shows it: under its whole path.
std::string ColumnJson(const ColumnPath& path, Field field) {
  field.name = PathText(path);
  return FieldJson(field);
}

std::optional<std::string> PositionText(const std::optional<ColumnPosition>& position) {
  if (!position) return std::nullopt;
  return position->after.empty() ? "FIRST" : "AFTER " + position->after;
}

void SetOrErase(Field& field, const std::string& key, const std::optional<std::string>& text) {
  if (text) field.metadata.erase(key);
  if (text && !text->empty()) field.SetText(key, *text);
}

void ChangeColumn(Alteration& change, const ColumnChange& edit) {
  const ColumnPath& column = edit.column;
  if (edit.type) SetType(change, column, *edit.type);
  if (edit.nullable) SetNullable(change, column, *edit.nullable);
  if (edit.sync_identity) SyncIdentity(change, column);
  Field& field = change.At(column);
  if (edit.default_value && column.size() > 1) {
    throw Error(ErrorCode::kInvalidArgument, Format("the column {} cannot have a default", PathText(column)),
                "only a top-level column can");
  }
  if (edit.comment && change.At({column.begin(), column.end() - 1}).type.kind != Type::kStruct) {
    throw Error(ErrorCode::kInvalidArgument, "the parts of an array or a map cannot have comments");
  }
  SetOrErase(field, kCommentKey, edit.comment);
  SetOrErase(field, kDefaultKey, edit.default_value);
  if (edit.position) SetPosition(change, column, *edit.position);
}

/// Edits the nested type at `path` until it is `wanted`.
void Reshape(Alteration& change, const ColumnPath& path, const Type& wanted) {
  const Type old = change.At(path).type;
  const auto lacks = [](const Type& a, const Type& b) {
    return std::ranges::any_of(b.fields, [&](const Field& field) { return a.Find(field.name) == nullptr; });
  };
  if (lacks(old, wanted) && lacks(wanted, old)) {
    throw Error(ErrorCode::kInvalidArgument,
                "REPLACE COLUMNS both adds and drops columns, which could be a rename",
                "use RENAME COLUMN, or ADD COLUMNS and DROP COLUMNS");
  }
  ColumnPosition position;
  for (const Field& field : wanted.fields) {
    const ColumnPath column = Child(path, field.name);
    const Field* known = old.Find(field.name);
    if (known == nullptr) {
      AddColumn(change, {path, field});
    } else if (known->type.is_nested() && known->type.kind == field.type.kind) {
      Reshape(change, column, field.type);
    } else {
      SetType(change, column, field);
    }
    if (wanted.kind != Type::kStruct) continue;
    ChangeColumn(change, {.column = column,
                          .nullable = field.nullable,
                          .comment = field.Text(kCommentKey),
                          .position = position});
    position.after = field.name;
  }
  for (const Field& field : old.fields) {
    if (wanted.Find(field.name) == nullptr) DropColumn(change, Child(path, field.name));
  }
}

bool Has(const Type& type, const ColumnPath& path) {
  const Type* parent = &type;
  for (const std::string& name : path) {
    const Field* field = parent->Find(name);
    if (field == nullptr) return false;
    parent = &field->type;
  }
  return true;
}

}  // namespace

EditPlan PlanAddColumns(const TableHandle& table, const std::vector<NewColumn>& columns) {
  Alteration change(table);
  std::vector<std::string> shown;
  for (const NewColumn& column : columns) {
    AddColumn(change, column);
    shown.push_back(JsonObject()
                        .Raw("column", ColumnJson(Child(column.parent, column.field.name), column.field))
                        .Add("position", PositionText(column.position))
                        .str());
  }
  return change.Plan("ADD COLUMNS", JsonObject().Add("columns", "[" + Join(shown, ",") + "]"));
}

EditPlan PlanDropColumns(const TableHandle& table, const std::vector<ColumnPath>& columns, bool if_exists) {
  Alteration change(table);
  std::vector<ColumnPath> dropped;
  for (const ColumnPath& column : columns) {
    if (if_exists && !Has(change.schema(), column)) continue;
    DropColumn(change, dropped.emplace_back(SpelledPath(change.schema(), column)));
  }
  if (dropped.empty()) return change.NoChange();
  return change.Plan("DROP COLUMNS", JsonObject().Add("columns", ListJson(PathTexts(dropped))));
}

EditPlan PlanRenameColumn(const TableHandle& table, const ColumnPath& column, const std::string& name) {
  Alteration change(table);
  const ColumnPath old_path = SpelledPath(change.schema(), column);
  SetName(change, old_path, name);
  const ColumnPath new_path = Child({old_path.begin(), old_path.end() - 1}, name);
  return change.Plan(
      "RENAME COLUMN",
      JsonObject().Add("oldColumnPath", PathText(old_path)).Add("newColumnPath", PathText(new_path)));
}

EditPlan PlanChangeColumns(const TableHandle& table, const std::vector<ColumnChange>& changes) {
  Alteration change(table);
  std::vector<std::string> shown;
  for (const ColumnChange& edit : changes) {
    ChangeColumn(change, edit);
    shown.push_back(ColumnJson(edit.column, change.At(edit.column)));
  }
  if (changes.size() > 1) {
    return change.Plan("CHANGE COLUMNS", JsonObject().Add("columns", "[" + Join(shown, ",") + "]"));
  }
  return change.Plan(
      "CHANGE COLUMN",
      JsonObject().Add("column", shown.at(0)).Add("position", PositionText(changes[0].position)));
}

EditPlan PlanReplaceColumns(const TableHandle& table, const Type& schema) {
  Alteration change(table);
  Reshape(change, {}, schema);
  std::vector<std::string> shown(schema.fields.size());
  std::ranges::transform(schema.fields, shown.begin(), FieldJson);
  return change.Plan("REPLACE COLUMNS", JsonObject().Add("columns", "[" + Join(shown, ",") + "]"));
}

}  // namespace upriver
