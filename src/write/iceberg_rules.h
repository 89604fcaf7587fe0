#pragma once

#include <string>
#include <vector>

#include "table/table_handle.h"

// What icebergCompatV1 to V3 ask of definitions and commits. For data files, see write/file_format.h.

namespace upriver {

/// Throws if `table` breaks a rule of its Iceberg compatibility that `origin`, from which it was made, kept.
/// What another engine left broken must not stop other changes. `origin` is null for a new table.
void RequireIcebergRules(const TableDefinition& table, const TableDefinition* origin,
                         const std::string& hint);

/// Throws if a commit that leaves Iceberg compatibility on gives a partitioned table other partition columns.
void RequireIcebergPartitioning(const TableDefinition& before, const TableDefinition& after,
                                const std::string& hint);

/// Throws unless a user may turn Iceberg compatibility and UniForm on or off like this. `before` is null for
/// a new table.
void RequireIcebergSwitch(const TableDefinition* before, const TableDefinition& after, bool keeps_files);

/// Gives each added file the count of rows that Iceberg needs, and refuses one that it could not read.
void CompleteIcebergFiles(const TableHandle& table, const TableDefinition& definition,
                          std::vector<DataFile>& adds);

/// Says that the readers of the table's other formats will not see a change. `before` may be null.
void WarnOfStaleFormats(const TableHandle& table, const TableDefinition* before,
                        const TableDefinition& after);

}  // namespace upriver
