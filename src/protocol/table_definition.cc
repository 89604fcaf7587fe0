#include "protocol/table_definition.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/features.h"
#include "upriver/error.h"

namespace upriver {
namespace {

void RequireMapped(const Type& type, ColumnMapping mapping) {
  if (type.is_user_defined()) return;
  for (const Field& field : type.fields) {
    const bool mapped = field.metadata.contains(kPhysicalNameKey) &&
                        (mapping != ColumnMapping::kId || field.Number(kColumnIdKey).has_value());
    if (type.kind == Type::kStruct && !mapped) {
      throw Error(ErrorCode::kCorrupt,
                  Format("the table maps columns, but '{}' has no physical name or id", field.name));
    }
    RequireMapped(field.type, mapping);
  }
}

}  // namespace

TableDefinition::TableDefinition(Protocol protocol, Metadata metadata)
    : protocol_(std::move(protocol)),
      metadata_(std::move(metadata)),
      // Early writers created a table before it had a schema.
      schema_(metadata_.schema_json.empty() ? Type::Struct({}) : ParseSchema(metadata_.schema_json)),
      mapping_(ColumnMappingOf(metadata_.properties)) {
  if (Lower(metadata_.format) != "parquet") {
    throw Error(ErrorCode::kUnsupported, Format("the table's files are '{}', not Parquet", metadata_.format));
  }
  // Under a protocol without column mapping, writers used the display names whatever the property says.
  if (!Supports(protocol_, "columnMapping") &&
      !AnyField(schema_, [](const Field& field) { return field.metadata.contains(kPhysicalNameKey); })) {
    mapping_ = ColumnMapping::kNone;
  }
  if (mapping_ != ColumnMapping::kNone) RequireMapped(schema_, mapping_);
  for (const std::string& name : metadata_.partition_columns) {
    const Field* field = schema_.Find(name);
    if (field == nullptr || field->type.is_nested() || field->type.kind == Type::kVariant) {
      throw Error(ErrorCode::kCorrupt,
                  Format("the partition column '{}' is not a plain column of the schema", name));
    }
    partition_fields_.push_back(*field);
  }
}

bool TableDefinition::IsPartition(const Field& field) const {
  return std::ranges::find(partition_fields_, field.name, &Field::name) != partition_fields_.end();
}

std::string TableDefinition::PhysicalName(const Field& field) const {
  return upriver::PhysicalName(field, mapping_);
}

bool TableDefinition::assigns_row_ids() const {
  return Supports(protocol_, "rowTracking") && !IsEnabled(properties(), kRowTrackingSuspended);
}

bool TableDefinition::preserves_row_ids() const {
  return assigns_row_ids() && IsEnabled(properties(), kEnableRowTracking) &&
         properties().contains(kRowIdColumn) && properties().contains(kRowVersionColumn);
}

bool TableDefinition::Uses(const std::string& feature, const std::string& property) const {
  return IsEnabled(properties(), property) && Supports(protocol_, feature);
}

std::string PhysicalName(const Field& field, ColumnMapping mapping) {
  return mapping == ColumnMapping::kNone ? field.name : field.Text(kPhysicalNameKey).value_or(field.name);
}

}  // namespace upriver
