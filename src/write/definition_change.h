#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/column_path.h"
#include "protocol/table_definition.h"

// Every definition that we make passes through here, which checks it, gives new columns their mapping ids and
// physical names, and upgrades the protocol no further than it needs.

namespace upriver {

struct TableSpec {
  Type schema;
  std::vector<std::string> partition_by;
  Properties properties;  ///< As the user typed them.
  std::optional<std::string> description;
  std::vector<ColumnPath> cluster_by;
};

/// A new table's definition, or that of one that replaces `previous` and keeps its id, its protocol and the
/// properties that guard its history.
DefinitionPtr Define(const TableSpec& spec, Time now, const TableDefinition* previous = nullptr);

/// Sets properties as the user typed them, `delta.feature.*` and the protocol versions included.
DefinitionPtr WithProperties(const TableDefinition& table, const Properties& typed);
/// With metadata that the caller edited: schema, constraints, description, properties removed. Whether
/// existing files still fit is for the caller to judge.
DefinitionPtr WithMetadata(const TableDefinition& table, Metadata metadata);
/// For an overwrite that replaces every file: a new schema and partitioning, with the properties kept.
DefinitionPtr WithNewSchema(const TableDefinition& table, Type schema,
                            const std::vector<std::string>& partition_by, const Properties& typed);

/// For metadata that replaces the table's wholesale, as in RESTORE: keeps the longer retentions, and whatever
/// else guards its history.
void KeepHistoryProperties(Properties& properties, const TableDefinition& current);

/// Gives `properties` the names of the table's hidden row tracking columns, unless they have names of their
/// own.
void KeepRowIdColumns(Properties& properties, const TableDefinition& current);

/// The table's metadata, less a column mapping mode that its protocol never enabled and its files do not
/// follow. New metadata starts from this, or a later upgrade of the protocol would bring that mode to life.
Metadata MetadataInForce(const TableDefinition& table);

/// The table's schema followed by the fields, at any depth, that only `incoming` has.
Type MergeSchemas(const Type& table, const Type& incoming);
/// The table as it is if it has every field of `incoming`. If not, the table with them added where
/// `merge_schema` allows, or else an error that names them. A user-defined type never gains a field.
DefinitionPtr WithRoomFor(const DefinitionPtr& table, const Type& incoming, bool merge_schema);
/// The highest column mapping id in the schema or on record.
std::int64_t MaxColumnId(const TableDefinition& table);

}  // namespace upriver
