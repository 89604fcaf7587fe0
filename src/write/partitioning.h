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
PartitionKey PartitionOf(const TableDefinition& table, const DataFile& file, const Context& context);

/// How the files that rows came from spell their partition values. A rewrite keeps that text, since another
/// reader may take it differently than we do: Spark reads a timestamp without a zone in its own.
class PartitionSpellings {
 public:
  PartitionSpellings() = default;
  PartitionSpellings(const TableDefinition& table, const DataFile& file, const Context& context);

  /// Whether the two spell one partition differently.
  bool Contradicts(const PartitionSpellings& other) const;
  /// Where they do, `other` wins.
  void Add(const PartitionSpellings& other);
  /// Values as `SplitByPartition` spells them, in the spellings learnt.
  StringPairs Respell(StringPairs values) const;

 private:
  // Both are by our own spelling. The second serves a row that an update moved to a new partition.
  std::map<StringPairs, StringPairs> of_partitions_;
  std::map<StringPairs::value_type, std::optional<std::string>> of_values_;
};

}  // namespace upriver
