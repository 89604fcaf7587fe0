#include "edit/assignments.h"

#include <algorithm>

#include "base/text.h"
#include "edit/carried_values.h"
#include "protocol/column_path.h"
#include "write/identity.h"
#include "write/stored_expressions.h"

namespace upriver {
namespace {

std::string Member(const std::string& value, const std::string& name) {
  return Format("struct_extract({}, {})", value, QuoteString(name));
}

std::string Null(const Type& type) { return Format("CAST(NULL AS {})", DuckDbType(type)); }

std::string Pack(const Type& type, const std::function<std::string(const Field&)>& value_of) {
  std::vector<std::string> members;
  for (const Field& field : type.fields)
    members.push_back(QuoteIdentifier(field.name) + " := " + value_of(field));
  return Format("struct_pack({})", Join(members));
}

std::string ByName(const std::string& value, const Type& from, const Field& to, const Zone& zone, int depth) {
  const Type& type = to.type;
  const auto is_struct = [](const Field& field) { return field.type.kind == Type::kStruct; };
  if (from.kind != type.kind || SameShape(from, type) || !(is_struct(to) || AnyField(type, is_struct))) {
    return CastTo(value, from, type, zone);
  }
  const std::string item = Format("_upriver_item{}", depth);
  const auto part = [&](const std::string& of, int i) {
    return ByName(of, from.fields[i].type, type.fields[i], zone, depth + 1);
  };
  if (type.kind == Type::kArray)
    return Format("list_transform({}, lambda {}: {})", value, item, part(item, 0));
  if (type.kind == Type::kMap) {
    return Format(
        "map_from_entries(list_transform(map_entries({}), lambda {}: struct_pack(key := {}, value := {})))",
        value, item, part(Member(item, "key"), 0), part(Member(item, "value"), 1));
  }
  const auto is_known = [&](const Field& field) { return type.Find(field.name) != nullptr; };
  // As from struct(1, 'a'), whose fields have no names of their own.
  if (from.fields.size() == type.fields.size() && std::ranges::none_of(from.fields, is_known) &&
      from.Find("col1") != nullptr) {
    return CastTo(value, from, type, zone);
  }
  if (const auto extra = std::ranges::find_if_not(from.fields, is_known); extra != from.fields.end()) {
    throw Error(ErrorCode::kSql,
                Format("'{}' has no field '{}'; it is a {}", to.name, extra->name, TypeName(type)),
                "leave the field out, or add it with ALTER TABLE ... ADD COLUMN");
  }
  return Format("(CASE WHEN {} IS NOT NULL THEN {} END)", value, Pack(type, [&](const Field& field) {
                  const Field* given = from.Find(field.name);
                  return given != nullptr
                             ? ByName(Member(value, given->name), given->type, field, zone, depth)
                             : Null(field.type);
                }));
}

/// `old` is the present value of `field`, which lies at `path`.
std::string NewValue(const Field& field, ColumnPath path, const std::string& old,
                     const std::vector<TypedValue>& values, const Queries& queries) {
  path.push_back(field.name);
  const auto is_inside = [&](const TypedValue& value) { return IsWithin(value.path, path); };
  const auto count = std::ranges::count_if(values, is_inside);
  if (count == 0) return old;
  const auto whole = std::ranges::find_if(
      values, [&](const TypedValue& value) { return is_inside(value) && value.path.size() == path.size(); });
  if (whole != values.end() && count > 1) {
    throw Error(ErrorCode::kSql, Format("the column {} is given two values", PathText(path)),
                "keep one of them");
  }
  if (whole != values.end())
    return whole->sql.empty() ? DefaultSql(field, queries)
                              : AssignByName(whole->sql, whole->type, field, queries.zone());
  if (field.type.kind != Type::kStruct) {
    throw Error(ErrorCode::kSql,
                Format("cannot set a part of {}, which is a {}", PathText(path), TypeName(field.type)),
                "give the whole column a new value");
  }
  return Pack(field.type, [&](const Field& inner) {
    return NewValue(inner, path, Member(old, inner.name), values, queries);
  });
}

}  // namespace

std::string AssignByName(const std::string& value, const Type& from, const Field& to, const Zone& zone) {
  RequireCarriedForm(from, to);
  if (IsTimestampFor(from, to.type)) return Format("(epoch_us({}) * 1000)", value);
  return ByName(value, from, to, zone, 0);
}

std::vector<std::string> AssignedPath(const Target& target, const Type& schema,
                                      const Assignment& assignment) {
  std::vector<std::string> path = assignment.column;
  const Field* namesake = schema.Find(path[0]);
  const bool names_struct = path.size() > 1 && namesake != nullptr && namesake->type.Find(path[1]) != nullptr;
  if (path.size() > 1 && EqualsIgnoreCase(path[0], target.alias) &&
      (!names_struct || schema.Find(path[1]) != nullptr)) {
    path.erase(path.begin());
  }
  return path;
}

std::vector<TypedValue> TypeAssignments(const Target& target, const Type& schema,
                                        const std::vector<Assignment>& assignments, const std::string& from) {
  if (assignments.empty()) return {};
  std::vector<TypedValue> values;
  std::vector<std::string> items;
  for (const Assignment& assignment : assignments) {
    values.push_back(
        {AssignedPath(target, schema, assignment), assignment.value ? assignment.value->duckdb : ""});
    items.push_back(Format("{} AS c{}", assignment.value ? assignment.value->duckdb : "0", items.size()));
  }
  const Type types =
      target.queries.Describe(Format("SELECT {}{}", Join(items), from.empty() ? "" : " FROM " + from));
  for (std::size_t i = 0; i < values.size(); ++i) {
    // DuckDB calls a bare NULL an integer.
    const bool is_null = assignments[i].value && EqualsIgnoreCase(Trim(assignments[i].value->text), "null");
    values[i].type = is_null ? Type() : types.fields[i].type;
  }
  return values;
}

std::map<std::string, std::string> NewValues(const Target& target, const Type& schema,
                                             const std::vector<TypedValue>& values, RowKind kind) {
  std::vector<const Field*> fields;
  std::map<const Field*, std::vector<TypedValue>> by_column;
  for (const TypedValue& value : values) {
    fields.push_back(FieldsAlong(schema, value.path)[0]);
    by_column[fields.back()].push_back(value);
  }
  std::map<std::string, std::string> columns;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const TypedValue& value = values[i];
    const Field& field = *fields[i];
    if (columns.contains(field.name)) continue;
    const bool is_updated = kind == RowKind::kUpdated;
    if (is_updated && IsIdentity(field)) {
      throw Error(ErrorCode::kConstraint, Format("the identity column '{}' cannot be updated", field.name),
                  "leave it out");
    }
    if (value.sql.empty() && (IsIdentity(field) || field.metadata.contains(kGenerationKey))) continue;
    RequireInsertable(field);
    const std::string old =
        is_updated ? QuoteIdentifier(target.alias) + "." + QuoteIdentifier(field.name) : Null(field.type);
    columns[field.name] = NewValue(field, {}, old, by_column.at(&field), target.queries);
  }
  return columns;
}

}  // namespace upriver
