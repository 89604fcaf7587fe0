#pragma once

#include "table/table_handle.h"

// What `verify --deep` adds: reading files whole. Each function throws kCorrupt at the first damage.

namespace upriver {

/// Reads every column of a data or change file as a scan would, hidden rows included, and counts the rows.
std::int64_t ReadAllRows(const TableHandle& table, Version version, DefinitionPtr definition, DataFile file,
                         bool is_change_file);

/// Checks and decompresses every page of a Parquet file, also of columns that only other engines read.
void ReadPagesOfFile(const TableHandle& table, const std::string& location);
/// The same for a checkpoint and its sidecars.
void ReadAllPages(const TableHandle& table, const Checkpoint& checkpoint);

}  // namespace upriver
