#pragma once

#include "base/context.h"
#include "log/file_list.h"
#include "protocol/table_definition.h"

// The typed copies that a checkpoint holds when `delta.checkpoint.writeStatsAsStruct` is set. Each has a
// value for every selected row of the chunk.

namespace upriver {

/// `stats_parsed`, of `StatisticsType(table)`. What does not parse is NULL.
ArrayPtr ParsedStatistics(const TableDefinition& table, const FileColumns& chunk);

Type ParsedPartitionType(const TableDefinition& table);
/// `partitionValues_parsed`.
ArrayPtr ParsedPartitionValues(const TableDefinition& table, const FileColumns& chunk,
                               const Context& context);

}  // namespace upriver
