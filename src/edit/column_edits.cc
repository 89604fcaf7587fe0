#include "edit/column_edits.h"

#include <simdjson.h>

#include <algorithm>

#include "base/text.h"
#include "dialect/collations.h"
#include "protocol/carried_types.h"
#include "protocol/clustering.h"
#include "protocol/value.h"

namespace upriver {
namespace {

[[noreturn]] void Refuse(std::string_view verb, const ColumnPath& column, std::string_view reason,
                         std::string hint = {}) {
  throw Error(ErrorCode::kInvalidArgument,
              Format("cannot {} the column {}: {}", verb, PathText(column), reason), std::move(hint));
}

std::string SetHint(const std::string& key, std::string_view value) {
  return Format("first run ALTER TABLE ... SET TBLPROPERTIES ('{}' = '{}')", key, value);
}

/// The fields among which `column` stands, or is to stand.
Type& ParentStruct(Alteration& change, std::string_view verb, const ColumnPath& column) {
  Field& outer = change.At({column.begin(), column.end() - 1});
  RequireAlterable(outer);
  Type& parent = outer.type;
  if (parent.kind != Type::kStruct) Refuse(verb, column, Format("{} has no named fields", TypeName(parent)));
  return parent;
}

void RequireMapping(const Alteration& change, std::string_view verb, const ColumnPath& column) {
  if (change.before().mapping() != ColumnMapping::kNone) return;
  Refuse(verb, column, "the table has no column mapping", SetHint(kColumnMappingMode, "name"));
}

/// Stored expressions name columns as text, which no change of the schema updates.
void RequireUnreferenced(const Alteration& change, std::string_view verb, const ColumnPath& column) {
  const auto check = [&](const std::string& expression, const std::string& user) {
    for (const ColumnPath& reference : ColumnReferences(expression)) {
      if (!IsWithin(reference, column) && !IsWithin(column, reference)) continue;
      Refuse(verb, column, Format("{} refers to it ({})", user, expression), "drop that first");
    }
  };
  for (const auto& [name, text] : Constraints(change.before().properties()))
    check(text, "the constraint " + name);
  for (const Field& field : change.before().schema().fields) {
    if (const auto text = field.Text(kGenerationKey)) check(*text, "the generated column " + field.name);
  }
}

/// Follows a rename, or with no `name` a drop, in the property that lists the columns with statistics.
void UpdateIndexedColumns(Alteration& change, const ColumnPath& column,
                          const std::optional<std::string>& name) {
  const auto property = change.metadata().properties.find(kIndexedColumns);
  if (property == change.metadata().properties.end()) return;
  std::vector<ColumnPath> paths;
  for (Cursor cursor(property->second); !cursor.AtEnd(); cursor.Accept(",")) {
    ColumnPath path = cursor.TakeDottedName();
    const bool is_affected = IsWithin(path, column);
    if (is_affected && name) path[column.size() - 1] = *name;
    if (!is_affected || name) paths.push_back(std::move(path));
  }
  property->second = Join(PathTexts(paths), ",");
}

/// A field's collations are listed by paths that start with its name, as in "tags.element".
void RenameCollations(Field& field, const std::string& name) {
  const auto stored = field.metadata.find(dialect::kCollationsKey);
  if (stored == field.metadata.end()) return;
  simdjson::dom::parser parser;
  simdjson::dom::object collations;
  if (parser.parse(stored->second).get(collations) != simdjson::SUCCESS) return;
  JsonObject renamed;
  for (const auto [path, collation] : collations) {
    const std::string key =
        path.starts_with(field.name) ? name + std::string(path.substr(field.name.size())) : std::string(path);
    renamed.Raw(key, simdjson::minify(collation));
  }
  stored->second = renamed.str();
}

bool HoldsClusteringColumn(Alteration& change, const ColumnPath& column) {
  const Properties domains = change.state().Domains(change.transaction().table().context());
  return std::ranges::any_of(ClusteringColumns(change.before(), domains),
                             [&](const ColumnPath& path) { return IsWithin(path, column); });
}

/// The most characters that a string column takes.
std::int64_t MaxLength(const Field& field) {
  const auto declared = field.Text(kCharVarcharKey);
  if (!declared) return INT64_MAX;
  const std::size_t open = declared->find('(') + 1;
  return ParseInt(declared->substr(open, declared->size() - open - 1)).value_or(INT64_MAX);
}

/// A primitive type as a schema's JSON spells it.
std::string StoredName(const Type& type) {
  static const std::map<Type::Kind, std::string> kNames = {
      {Type::kByte, "byte"}, {Type::kShort, "short"}, {Type::kInteger, "integer"}, {Type::kLong, "long"}};
  return kNames.contains(type.kind) ? kNames.at(type.kind) : TypeName(type);
}

/// The record goes on the nearest struct field, with the way from there through arrays and maps.
void RecordWidening(Alteration& change, ColumnPath column, const Type& from, const Type& to) {
  ColumnPath inner;
  while (change.At({column.begin(), column.end() - 1}).type.kind != Type::kStruct) {
    inner.insert(inner.begin(), Lower(column.back()));
    column.pop_back();
  }
  JsonObject record;
  record.Add("fromType", StoredName(from)).Add("toType", StoredName(to));
  if (!inner.empty()) record.Add("fieldPath", Join(inner, "."));
  std::string& list = change.At(column).metadata[kTypeChangesKey];
  list = (list.size() > 2 ? list.substr(0, list.rfind(']')) + "," : "[") + record.str() + "]";
}

}  // namespace

void AddColumn(Alteration& change, const NewColumn& column) {
  ColumnPath path = column.parent;
  path.push_back(column.field.name);
  Type& parent = ParentStruct(change, "add", path);
  if (parent.Find(column.field.name) != nullptr) Refuse("add", path, "it already exists");
  const auto& metadata = column.field.metadata;
  if (!column.field.nullable || metadata.contains(kDefaultKey)) {
    Refuse("add", path, "the rows already there can only have NULL in it",
           "add it plain, UPDATE it, then ALTER COLUMN with SET NOT NULL or SET DEFAULT");
  }
  if (metadata.contains(kGenerationKey) || metadata.contains(kIdentityStartKey)) {
    Refuse("add", path, "a generated column can only be made with its table");
  }
  parent.fields.push_back(column.field);
  if (column.position) SetPosition(change, path, *column.position);
}

void DropColumn(Alteration& change, const ColumnPath& column) {
  const std::string name = change.At(column).name;
  RequireMapping(change, "drop", column);
  RequireUnreferenced(change, "drop", column);
  if (column.size() == 1 && change.before().IsPartition({name}))
    Refuse("drop", column, "it partitions the table");
  if (HoldsClusteringColumn(change, column))
    Refuse("drop", column, "it clusters the table", "change CLUSTER BY first");
  Type& parent = ParentStruct(change, "drop", column);
  if (parent.fields.size() == 1) Refuse("drop", column, "no other would be left");
  std::erase_if(parent.fields, [&](const Field& field) { return field.name == name; });
  UpdateIndexedColumns(change, column, std::nullopt);
}

void SetName(Alteration& change, const ColumnPath& column, const std::string& name) {
  Field& field = change.At(column);
  RequireMapping(change, "rename", column);
  RequireUnreferenced(change, "rename", column);
  const Field* other = ParentStruct(change, "rename", column).Find(name);
  if (other != nullptr && other != &field)
    Refuse("rename", column, Format("there is already a column {}", name));
  for (std::string& partition : change.metadata().partition_columns) {
    if (column.size() == 1 && EqualsIgnoreCase(partition, field.name)) partition = name;
  }
  if (HoldsClusteringColumn(change, column))
    RequireNoLiquid(change.before().protocol(), "rename a clustering column of");
  UpdateIndexedColumns(change, column, name);
  RenameCollations(field, name);
  field.name = name;
}

void SetPosition(Alteration& change, const ColumnPath& column, const ColumnPosition& position) {
  Type& parent = ParentStruct(change, "move", column);
  const auto index = [&](const std::string& name) { return &parent.Get(name) - parent.fields.data(); };
  const auto from = parent.fields.begin() + index(column.back());
  const auto to = parent.fields.begin() + (position.after.empty() ? 0 : index(position.after) + 1);
  if (to <= from) {
    std::rotate(to, from, from + 1);
  } else {
    std::rotate(from, from + 1, to);
  }
}

void SetType(Alteration& change, const ColumnPath& column, const Field& declared) {
  constexpr std::string_view kVerb = "change the type of";
  Field& field = change.At(column);
  if (AnyType(field.type, IsCarried))
    Refuse(kVerb, column, Format("its type, {}, cannot change", TypeName(field.type)));
  const bool is_same = SameShape(field.type, declared.type);
  if (is_same && field.Text(kCharVarcharKey) == declared.Text(kCharVarcharKey)) return;
  RequireAlterable(field);
  const bool is_longer = is_same && field.type.kind == Type::kString &&
                         MaxLength(declared) >= MaxLength(field) &&
                         !declared.Text(kCharVarcharKey).value_or("").starts_with("char");
  if (!is_longer && field.type.kind != Type::kVoid) {
    if (is_same || !IsWidening(field.type, declared.type)) {
      Refuse(kVerb, column,
             Format("not every {} is a {}", field.Text(kCharVarcharKey).value_or(TypeName(field.type)),
                    declared.Text(kCharVarcharKey).value_or(TypeName(declared.type))),
             "rewrite the table with CREATE OR REPLACE TABLE ... AS SELECT and a CAST");
    }
    if (!IsEnabled(change.before().properties(), kEnableTypeWidening)) {
      Refuse(kVerb, column, "type widening is off", SetHint(kEnableTypeWidening, "true"));
    }
    if (field.metadata.contains(kGenerationKey) || field.metadata.contains(kIdentityStartKey)) {
      Refuse(kVerb, column, "it is generated");
    }
    RequireUnreferenced(change, kVerb, column);
    RecordWidening(change, column, field.type, declared.type);
  }
  field.type = declared.type;
  field.metadata.erase(kCharVarcharKey);
  if (const auto text = declared.Text(kCharVarcharKey)) field.SetText(kCharVarcharKey, *text);
}

void SetNullable(Alteration& change, const ColumnPath& column, bool nullable) {
  Field& field = change.At(column);
  if (field.nullable == nullable) return;
  for (auto end = column.end(); end != column.begin(); --end)
    ParentStruct(change, "change", {column.begin(), end});
  if (!nullable) {
    RequireChecks({{"NOT NULL", PathText(column) + " IS NOT NULL"}}, change.before(), change.queries(),
                  change.Rows());
  }
  field.nullable = nullable;
}

void SyncIdentity(Alteration& change, const ColumnPath& column) {
  Field& field = change.At(column);
  const auto start = field.Number(kIdentityStartKey);
  const std::int64_t step = field.Number(kIdentityStepKey).value_or(0);
  if (!start || step == 0) Refuse("sync", column, "it is not an identity column");
  // Where nothing was issued yet, the step before the start stands in for the mark.
  const Int128 mark =
      field.Number(kIdentityMarkKey) ? Int128{*field.Number(kIdentityMarkKey)} : Int128{*start} - step;
  const std::string name = QuoteIdentifier(field.name);
  const std::string rows = change.Rows();
  if (change.queries().Number(Format("SELECT count({}) FROM {}", name, rows)) == 0) return;
  const Int128 furthest =
      change.queries().Number(Format("SELECT {}({}) FROM {}", step > 0 ? "max" : "min", name, rows));
  if (step > 0 ? furthest <= mark : furthest >= mark) return;
  const Int128 steps = (furthest - mark) / step + ((furthest - mark) % step != 0 ? 1 : 0);
  const Int128 moved = std::clamp<Int128>(mark + steps * step, INT64_MIN, INT64_MAX);
  field.metadata[kIdentityMarkKey] = std::to_string(static_cast<std::int64_t>(moved));
}

}  // namespace upriver
