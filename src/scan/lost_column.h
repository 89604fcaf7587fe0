#pragma once

#include <optional>
#include <string>

#include "parquet/parquet_file.h"
#include "protocol/table_definition.h"

namespace upriver {

/// A file lacks the columns that were added after it, and they read as NULL. So would one whose name was
/// damaged in the footer, which has no checksum. Only the statistics in the log tell the two apart.
///
/// Says which of `columns` the file lacks although its statistics count values in it, if any. Partition
/// columns are passed over.
std::optional<std::string> FindLostColumn(const ParquetFile& stored, const DataFile& file,
                                          const Type& columns, const TableDefinition& table);

}  // namespace upriver
