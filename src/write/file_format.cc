#include "write/file_format.h"

#include <algorithm>

#include "base/text.h"
#include "parquet/parquet_output.h"
#include "protocol/features.h"
#include "protocol/iceberg_compat.h"
#include "write/partitioning.h"

namespace upriver {

std::string NewFileName(const TableDefinition& table, const StringPairs& partition, FileAction action) {
  const bool is_change = action == FileAction::kChange;
  return Format("{}{}{}-00000-{}-c000{}.parquet", is_change ? "_change_data/" : "",
                PartitionFolder(table, partition), is_change ? "cdc" : "part", RandomUuid(),
                CodecOf(table.properties()).suffix);
}

std::vector<Field> StoredPartitionFields(const TableDefinition& table) {
  if (table.partition_fields().empty()) return {};
  const bool are_stored = IcebergCompatVersion(table) > 0 ||
                          Supports(table.protocol(), "materializePartitionColumns") ||
                          IsEnabled(table.properties(), kWritePartitionColumns);
  return are_stored ? table.partition_fields() : std::vector<Field>();
}

Field StoredHiddenField(const TableDefinition& table, Field hidden) {
  if (IcebergCompatVersion(table) < 3) return hidden;
  // Iceberg reserves these ids for the lineage of rows.
  if (hidden.name == PropertyOr(table.properties(), kRowIdColumn, ""))
    hidden.metadata[kColumnIdKey] = "2147483540";
  if (hidden.name == PropertyOr(table.properties(), kRowVersionColumn, ""))
    hidden.metadata[kColumnIdKey] = "2147483539";
  return hidden;
}

StringPairs NewFileTags(const TableDefinition& table) {
  // By this tag Spark knows which files have ids on all their fields, and no INT96 timestamps.
  const int version = IcebergCompatVersion(table);
  if (version < 2) return {};
  return {{"ICEBERG_COMPAT_VERSION", std::to_string(version)}};
}

bool HasCurrentFormat(const TableDefinition& table, const DataFile& file) {
  return std::ranges::all_of(NewFileTags(table),
                             [&](const auto& tag) { return std::ranges::count(file.tags, tag) > 0; });
}

}  // namespace upriver
