#pragma once

#include <string>

#include "ops/sets/table_group.h"

namespace upriver {

/// Merges the branch into each table that has it, in one commit a table, and gives a row of counts for each.
/// Throws kConflict if both sides changed the same thing and the options do not say what to do; no table is
/// then changed.
Stream MergeBranch(const TableGroup& tables, const std::string& name, const MergeOptions& options);

}  // namespace upriver
