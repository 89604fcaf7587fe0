#pragma once

#include <memory>
#include <string>
#include <vector>

#include "protocol/actions.h"
#include "protocol/properties.h"
#include "protocol/schema.h"

namespace upriver {

/// A protocol and metadata, parsed and checked against each other: all that gives data files their meaning.
class TableDefinition {
 public:
  TableDefinition(Protocol protocol, Metadata metadata);

  const Protocol& protocol() const { return protocol_; }
  const Metadata& metadata() const { return metadata_; }
  const Properties& properties() const { return metadata_.properties; }
  const Type& schema() const { return schema_; }
  ColumnMapping mapping() const { return mapping_; }

  /// The top-level fields that partition the table, in partitioning order.
  const std::vector<Field>& partition_fields() const { return partition_fields_; }
  bool IsPartition(const Field& field) const;
  /// The name of a struct's field in Parquet files, statistics and partition values.
  std::string PhysicalName(const Field& field) const;

  bool records_changes() const { return RecordsChanges(properties()); }
  bool writes_deletion_vectors() const { return Uses("deletionVectors", kEnableDeletionVectors); }
  bool has_in_commit_timestamps() const { return Uses("inCommitTimestamp", kEnableInCommitTimestamps); }
  /// Every new file needs row ids once the feature is listed; rewrites must keep them once it is enabled.
  bool assigns_row_ids() const;
  bool preserves_row_ids() const;

 private:
  bool Uses(const std::string& feature, const std::string& property) const;

  Protocol protocol_;
  Metadata metadata_;
  Type schema_;
  ColumnMapping mapping_;
  std::vector<Field> partition_fields_;
};

using DefinitionPtr = std::shared_ptr<const TableDefinition>;

std::string PhysicalName(const Field& field, ColumnMapping mapping);

}  // namespace upriver
