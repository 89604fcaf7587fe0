#include "write/schema_rules.h"

#include <algorithm>

#include "base/name_index.h"
#include "base/text.h"
#include "protocol/carried_types.h"
#include "upriver/error.h"

namespace upriver {
namespace {

[[noreturn]] void Refuse(const std::string& message, const std::string& hint) {
  throw Error(ErrorCode::kInvalidArgument, message, hint);
}

void CheckNames(const Type& type, bool is_mapped) {
  NameIndex names;
  for (const Field& field : type.fields) {
    CheckNames(field.type, is_mapped);
    if (type.kind != Type::kStruct) continue;
    if (field.name.empty()) Refuse("a column has no name", "name every column");
    if (!names.Add(field.name)) {
      Refuse(Format("two columns are named '{}'", field.name),
             "rename one; letter case does not tell them apart");
    }
    if (!is_mapped && field.name.find_first_of(" ,;{}()\n\t=") != std::string::npos) {
      Refuse(Format("the column name '{}' holds a space or one of ,;{{}}()=, which needs column mapping",
                    field.name),
             Format("rename it, or set the table property {}=name", kColumnMappingMode));
    }
  }
}

void CheckPartitioning(const Type& schema, const std::vector<std::string>& columns) {
  for (const std::string& name : columns) {
    const Field& field = schema.Get(name);
    if (field.type.kind >= Type::kVariant || field.type.kind == Type::kVoid || IsGeospatial(field.type)) {
      Refuse(Format("cannot partition by '{}', which is a {}", name, TypeName(field.type)),
             "choose a column of a plain type");
    }
    if (field.metadata.contains(kIdentityStartKey)) {
      Refuse(Format("cannot partition by the identity column '{}'", name), "choose another column");
    }
    if (std::ranges::count(columns, name) > 1) {
      Refuse(Format("'{}' is named twice as a partition column", name), "name it once");
    }
  }
  if (columns.size() == schema.fields.size()) {
    Refuse("cannot partition by every column", "leave at least one to be stored in the files");
  }
}

void CheckColumn(const Field& field, bool records_changes) {
  const std::string name = Lower(field.name);
  if (name.starts_with("_upriver_")) {
    Refuse(Format("the column name '{}' is reserved", field.name),
           "choose one that does not start with _upriver_");
  }
  if (records_changes &&
      (name == "_change_type" || name == "_commit_version" || name == "_commit_timestamp")) {
    Refuse(Format("the change data feed needs the column name '{}' for itself", field.name),
           "rename the column, or leave the feed off");
  }
  if (field.metadata.count(kDefaultKey) + field.metadata.count(kGenerationKey) +
          field.metadata.count(kIdentityStartKey) >
      1) {
    Refuse(Format("the column '{}' is given a value in two ways", field.name),
           "keep one of DEFAULT, GENERATED and IDENTITY");
  }
  if (field.metadata.contains(kIdentityStartKey) &&
      (field.type.kind != Type::kLong || field.Number(kIdentityStepKey).value_or(0) == 0)) {
    Refuse(Format("'{}' cannot be an identity column", field.name),
           "it must be a BIGINT with a step other than 0");
  }
}

}  // namespace

void RequireValidSchema(const Type& schema, const Metadata& metadata) {
  if (schema.fields.empty())
    Refuse("a table needs at least one column", "give it columns, or rows that have some");
  CheckNames(schema, ColumnMappingOf(metadata.properties) != ColumnMapping::kNone);
  CheckPartitioning(schema, metadata.partition_columns);
  for (const Field& field : schema.fields) CheckColumn(field, RecordsChanges(metadata.properties));
}

}  // namespace upriver
