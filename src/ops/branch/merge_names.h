#pragma once

#include <string>
#include <vector>

#include "compare/alignment.h"
#include "protocol/column_path.h"

// Constraints, generated columns and some properties name columns as text. When one side of a merge wrote
// such a text and the other renamed or dropped columns, it may come to mean another column, or none.

namespace upriver {

/// Whether the path, which is one of `side`, names the same column and parts in the target of `to_later`. An
/// empty path stands for all columns.
bool KeepsMeaning(const TableDefinition& side, const Alignment& to_later, const ColumnPath& path);

/// A phrase for each text of `merged` that no longer means what the side that wrote it meant.
std::vector<std::string> FindStrayNames(const TableDefinition& base, const TableDefinition& parent,
                                        const TableDefinition& branch, const TableDefinition& merged);

}  // namespace upriver
