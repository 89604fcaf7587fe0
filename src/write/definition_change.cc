#include "write/definition_change.h"

#include <algorithm>

#include "base/name_index.h"
#include "base/text.h"
#include "protocol/clustering.h"
#include "protocol/features.h"
#include "protocol/field_index.h"
#include "protocol/iceberg_compat.h"
#include "upriver/error.h"
#include "write/iceberg_rules.h"
#include "write/schema_rules.h"

namespace upriver {
namespace {

void KeepProperty(Properties& properties, const Properties& current, const std::string& key) {
  properties.erase(key);
  if (current.contains(key)) properties[key] = current.at(key);
}

void Unmap(Type& type) {
  for (Field& field : type.fields) {
    field.metadata.erase(kPhysicalNameKey);
    field.metadata.erase(kColumnIdKey);
    field.metadata.erase(kNestedIdsKey);
    Unmap(field.type);
  }
}

/// A column that a new schema repeats stays the same column, so that history can be followed across it.
void InheritMapping(Type& type, const Type& previous) {
  const FieldIndex previous_fields(previous);
  for (Field& field : type.fields) {
    const Field* old = previous_fields.Find(field.name);
    if (old == nullptr || !SameShape(old->type, field.type)) continue;
    for (const std::string& key : {kPhysicalNameKey, kColumnIdKey, kNestedIdsKey}) {
      if (old->metadata.contains(key)) field.metadata[key] = old->metadata.at(key);
    }
    InheritMapping(field.type, old->type);
  }
}

/// `stored` has the fields that files already hold under their logical names.
void AssignMapping(Type& type, const Type* stored, std::int64_t& last_id) {
  if (type.is_user_defined()) return;
  const Type none;
  const FieldIndex stored_fields(stored != nullptr ? *stored : none);
  for (Field& field : type.fields) {
    const Field* old = stored_fields.Find(field.name);
    if (type.kind == Type::kStruct) {
      if (!field.Number(kColumnIdKey)) field.metadata[kColumnIdKey] = std::to_string(++last_id);
      if (!field.Text(kPhysicalNameKey)) {
        field.SetText(kPhysicalNameKey, old != nullptr ? old->name : "col-" + RandomUuid());
      }
    }
    AssignMapping(field.type, old != nullptr ? &old->type : nullptr, last_id);
  }
}

/// Stores the typed properties in `metadata`, but for those that ask for a protocol, which it gives.
Protocol ApplyProperties(const Properties& typed, Protocol protocol, Metadata& metadata) {
  Properties stored;
  for (const auto& [key, value] : typed) stored.insert(ValidateProperty(key, value));
  for (const auto& [key, value] : stored) {
    if (key.starts_with(kFeaturePrefix)) {
      protocol = WithFeature(protocol, key.substr(kFeaturePrefix.size()));
    } else if (key != kMinReaderVersion && key != kMinWriterVersion) {
      metadata.properties[key] = value;
    }
  }
  // Only a typed property brings this feature, as one that lay in the table without it was never obeyed.
  if (const int version = IcebergCompatVersion(stored); version > 0) {
    protocol = WithFeature(protocol, Format("icebergCompatV{}", version));
    metadata.properties.emplace(kColumnMappingMode, "name");
    if (version == 3) metadata.properties.emplace(kEnableRowTracking, "true");
  }
  const Protocol asked{static_cast<int>(NumberProperty(stored, kMinReaderVersion).value_or(1)),
                       static_cast<int>(NumberProperty(stored, kMinWriterVersion).value_or(1))};
  const bool is_higher =
      asked.reader_version > protocol.reader_version || asked.writer_version > protocol.writer_version;
  return is_higher ? MergeProtocols(protocol, asked) : protocol;
}

void RequireOneLayout(const Protocol& protocol, const Metadata& metadata, const TableDefinition* previous) {
  if (!Supports(protocol, "clustering") || metadata.partition_columns.empty()) return;
  // Another engine may have left the table so, and that must not stop other changes.
  if (previous != nullptr && Supports(previous->protocol(), "clustering") &&
      !previous->partition_fields().empty())
    return;
  throw Error(
      ErrorCode::kInvalidArgument, "a table cannot be both partitioned and clustered",
      "a table that was ever clustered stays so for Spark; leave out the partitioning, or write a new table");
}

/// `previous` is the definition that this one follows, and `keeps_files` whether its files stay.
DefinitionPtr Complete(const Protocol& protocol, Metadata metadata, const TableDefinition* previous,
                       bool keeps_files) {
  Type schema = ParseSchema(metadata.schema_json);
  RequireValidSchema(schema, metadata);
  RequireOneLayout(protocol, metadata, previous);
  if (previous != nullptr && !keeps_files) RequireNoLiquid(previous->protocol(), "replace the schema of");
  if (previous != nullptr && Supports(protocol, "clustering"))
    RequireNoLiquid(previous->protocol(), "cluster");
  Properties& properties = metadata.properties;
  const ColumnMapping mapping = ColumnMappingOf(properties);
  const bool starts_mapping = keeps_files && previous->mapping() != mapping;
  if (starts_mapping && (previous->mapping() != ColumnMapping::kNone || mapping != ColumnMapping::kName)) {
    throw Error(ErrorCode::kUnsupported,
                Format("{} can only change from 'none' to 'name' on a table that exists", kColumnMappingMode),
                "copy the rows into a new table with CREATE TABLE ... AS SELECT");
  }
  if (mapping != ColumnMapping::kNone) {
    if (starts_mapping) Unmap(schema);
    std::int64_t last_id = previous != nullptr ? MaxColumnId(*previous) : 0;
    AssignMapping(schema, starts_mapping ? &previous->schema() : nullptr, last_id);
    if (IcebergCompatVersion(properties) >= 2) AssignNestedIds(schema, last_id);
    properties[kMaxColumnId] = std::to_string(last_id);
    if (schema != ParseSchema(metadata.schema_json)) metadata.schema_json = SchemaJson(schema);
  }
  if (IsEnabled(properties, kEnableRowTracking)) {
    properties.erase(kRowTrackingSuspended);
    properties.emplace(kRowIdColumn, "_row-id-col-" + RandomUuid());
    properties.emplace(kRowVersionColumn, "_row-commit-version-col-" + RandomUuid());
  }
  auto definition =
      std::make_shared<TableDefinition>(WithFeaturesUsedBy(protocol, schema, properties), metadata);
  RequireIcebergSwitch(previous, *definition, keeps_files);
  RequireIcebergRules(*definition, previous, "leave that out, or use a table without Iceberg compatibility");
  return definition;
}

void MakeNullable(Type& type) {
  for (Field& field : type.fields) {
    field.nullable = type.kind != Type::kMap || &field != type.fields.data();
    MakeNullable(field.type);
  }
}

/// Throws if a field was added inside a user-defined type.
void FindAdded(const Type& before, const Type& after, const std::string& prefix,
               std::vector<std::string>& added) {
  const FieldIndex fields_before(before);
  for (const Field& field : after.fields) {
    const Field* old = fields_before.Find(field.name);
    if (old == nullptr) {
      added.push_back(Format("'{}{}'", prefix, field.name));
    } else if (old->type.kind != field.type.kind) {
      added.push_back(Format("'{}{}' of type {}", prefix, field.name, TypeName(field.type)));
    } else {
      const std::size_t added_before = added.size();
      FindAdded(old->type, field.type, prefix + field.name + ".", added);
      if (added.size() == added_before || !old->type.is_user_defined()) continue;
      throw Error(ErrorCode::kInvalidArgument,
                  Format("the table has no column {}, and cannot add it: '{}{}' is a user-defined type, "
                         "stored as {}",
                         added.back(), prefix, field.name, TypeName(old->type)),
                  "its class in Spark decides its parts; leave that one out, or write it to another column");
    }
  }
}

}  // namespace

void KeepHistoryProperties(Properties& properties, const TableDefinition& current) {
  for (const std::string& key : {kFileRetention, kLogRetention}) {
    // A retention that does not parse lets nothing be deleted, so it counts as the longest.
    const auto length = [&](const Properties& of) { return Retention(of, key).value_or(Duration::max()); };
    if (length(current.properties()) > length(properties))
      KeepProperty(properties, current.properties(), key);
  }
  if (!IsEnabled(current.properties(), kEnableLogCleanup, true))
    KeepProperty(properties, current.properties(), kEnableLogCleanup);
  for (const std::string& key : {kRestoreUsers, kCheckpointProtection})
    KeepProperty(properties, current.properties(), key);
}

Metadata MetadataInForce(const TableDefinition& table) {
  Metadata metadata = table.metadata();
  if (table.mapping() != ColumnMappingOf(metadata.properties)) metadata.properties.erase(kColumnMappingMode);
  return metadata;
}

void KeepRowIdColumns(Properties& properties, const TableDefinition& current) {
  for (const std::string& key : {kRowIdColumn, kRowVersionColumn}) {
    if (current.properties().contains(key)) properties.emplace(key, current.properties().at(key));
  }
}

DefinitionPtr Define(const TableSpec& spec, Time now, const TableDefinition* previous) {
  Metadata metadata{.id = RandomUuid(), .description = spec.description, .created = now};
  Type schema = spec.schema;
  Unmap(schema);
  if (previous != nullptr) {
    metadata.id = previous->metadata().id;
    KeepHistoryProperties(metadata.properties, *previous);
    KeepRowIdColumns(metadata.properties, *previous);
    for (const std::string& key : {kColumnMappingMode, kEnableInCommitTimestamps})
      KeepProperty(metadata.properties, MetadataInForce(*previous).properties, key);
    metadata.other_members = previous->metadata().other_members;
  }
  Protocol protocol =
      ApplyProperties(spec.properties, previous != nullptr ? previous->protocol() : Protocol(), metadata);
  if (previous != nullptr && ColumnMappingOf(metadata.properties) != ColumnMapping::kNone) {
    InheritMapping(schema, previous->schema());
  }
  for (const std::string& name : spec.partition_by)
    metadata.partition_columns.push_back(schema.Get(name).name);
  if (!spec.cluster_by.empty()) protocol = WithFeature(protocol, "clustering");
  metadata.schema_json = SchemaJson(schema);
  return Complete(protocol, std::move(metadata), previous, false);
}

DefinitionPtr WithProperties(const TableDefinition& table, const Properties& typed) {
  Metadata metadata = MetadataInForce(table);
  const Protocol protocol = ApplyProperties(typed, table.protocol(), metadata);
  return Complete(protocol, std::move(metadata), &table, true);
}

DefinitionPtr WithMetadata(const TableDefinition& table, Metadata metadata) {
  if (table.mapping() != ColumnMappingOf(table.properties())) metadata.properties.erase(kColumnMappingMode);
  return Complete(table.protocol(), std::move(metadata), &table, true);
}

DefinitionPtr WithNewSchema(const TableDefinition& table, Type schema,
                            const std::vector<std::string>& partition_by, const Properties& typed) {
  Metadata metadata = MetadataInForce(table);
  const Protocol protocol = ApplyProperties(typed, table.protocol(), metadata);
  Unmap(schema);
  if (ColumnMappingOf(metadata.properties) != ColumnMapping::kNone) InheritMapping(schema, table.schema());
  metadata.partition_columns.clear();
  for (const std::string& name : partition_by) metadata.partition_columns.push_back(schema.Get(name).name);
  metadata.schema_json = SchemaJson(schema);
  return Complete(protocol, std::move(metadata), &table, false);
}

Type MergeSchemas(const Type& table, const Type& incoming) {
  Type addition = incoming;
  Unmap(addition);
  MakeNullable(addition);
  if (table.kind == Type::kVoid) return addition;
  if (table.kind != incoming.kind) return table;
  Type merged = table;
  NameIndex names(merged.fields);
  for (Field& field : addition.fields) {
    if (const auto position = names.Find(field.name)) {
      Type& known = merged.fields[*position].type;
      known = MergeSchemas(known, field.type);
    } else {
      names.Add(field.name);
      merged.fields.push_back(std::move(field));
    }
  }
  return merged;
}

DefinitionPtr WithRoomFor(const DefinitionPtr& table, const Type& incoming, bool merge_schema) {
  const Type merged = MergeSchemas(table->schema(), incoming);
  std::vector<std::string> added;
  FindAdded(table->schema(), merged, "", added);
  if (added.empty()) return table;
  if (!merge_schema) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the table has no column {}; its schema is {}", Join(added, " or "),
                       TypeName(table->schema())),
                "to add what is new, give --merge-schema, or in SQL first run "
                "SET spark.databricks.delta.schema.autoMerge.enabled = true");
  }
  Metadata metadata = table->metadata();
  metadata.schema_json = SchemaJson(merged);
  return WithMetadata(*table, std::move(metadata));
}

std::int64_t MaxColumnId(const TableDefinition& table) {
  std::int64_t highest = NumberProperty(table.properties(), kMaxColumnId).value_or(0);
  AnyField(table.schema(), [&](const Field& field) {
    highest = std::max(highest, field.Number(kColumnIdKey).value_or(0));
    for (const auto& [path, id] : NestedIds(field)) highest = std::max(highest, id);
    return false;
  });
  return highest;
}

}  // namespace upriver
