#pragma once

#include <string>
#include <vector>

#include "protocol/table_definition.h"

// What a table's features and properties ask of each new data file, whichever writer makes it.

namespace upriver {

/// A fresh name, relative to the table, for a file of this partition.
std::string NewFileName(const TableDefinition& table, const StringPairs& partition, FileAction action);

/// The partition columns that a file stores after all its others: none, or all of them.
std::vector<Field> StoredPartitionFields(const TableDefinition& table);

/// A hidden column with the field id, if any, under which it must be stored.
Field StoredHiddenField(const TableDefinition& table, Field hidden);

/// The tags of a new file's add action.
StringPairs NewFileTags(const TableDefinition& table);

/// Whether a file's column chunks are laid out as those of a new file must be, and so may be copied into one.
bool HasCurrentFormat(const TableDefinition& table, const DataFile& file);

}  // namespace upriver
