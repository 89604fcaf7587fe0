#pragma once

#include <string>
#include <vector>

#include "engine/queries.h"
#include "protocol/table_definition.h"

namespace upriver {

/// Whether a condition in Spark SQL is sure to give one answer for all the rows of a file.
bool IsOnPartitions(const TableDefinition& table, const std::string& where);

/// The files whose partition values meet such a condition, which is given in DuckDB's SQL over a relation
/// called `alias`. It opens none of them, so a file that is missing or damaged can still be chosen.
std::vector<DataFile> MatchingPartitions(const TableDefinition& table, std::vector<DataFile> files,
                                         const Queries& queries, const std::string& alias,
                                         const std::string& condition, const Context& context);

}  // namespace upriver
