#pragma once

#include <string>
#include <vector>

#include "table/table_handle.h"

// Whether one side's rows and files fit the definition that a merge gives the table.

namespace upriver {

/// Whether files that were written for `side` can be read in `merged` at all.
bool KeepsLayout(const TableDefinition& side, const TableDefinition& merged);
/// Whether they can stand in the merged table as they are.
bool StoresAlike(const TableDefinition& side, const TableDefinition& merged);
/// Whether `merged` has a constraint, a NOT NULL or a length that rows written for `side` were not held to.
bool HasNewRules(const TableDefinition& side, const TableDefinition& merged);
/// Throws kConstraint unless all the rows of these files meet the table's rules.
void RequireRules(const TableHandle& table, Version version, const DefinitionPtr& merged,
                  const std::vector<DataFile>& files);

}  // namespace upriver
