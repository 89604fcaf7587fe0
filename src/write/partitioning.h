#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/stream.h"
#include "protocol/table_definition.h"
#include "protocol/value.h"

namespace upriver {

/// The rows of each partition, by its values as the log spells them. The batch starts with the table's
/// columns.
std::map<StringPairs, std::vector<std::int64_t>> SplitByPartition(const TableDefinition& table,
                                                                  const Batch& batch);

/// Whether a partition column that the batch has holds an empty string, which the log cannot tell from NULL.
bool HasEmptyPartitionValue(const TableDefinition& table, const Batch& batch);

/// The folder of a partition's files under the table, with its final slash: `day=2026-08-01/`.
std::string PartitionFolder(const TableDefinition& table, const StringPairs& values);

/// Equal for the files of one partition, however their writers spelled its values.
using PartitionKey = std::vector<std::optional<Value>>;
PartitionKey PartitionOf(const TableDefinition& table, const DataFile& file);

}  // namespace upriver
