#pragma once

#include <string>
#include <vector>

#include "ops/sets/table_group.h"
#include "table/problem.h"

namespace upriver {

// The first three give `name`, `location` and `base_version`.

/// On every table, or on none. It makes no commit on them.
Stream CreateBranch(const TableGroup& tables, const std::string& name, const BranchOptions& options);
/// From each table that has it, even if it is damaged or unfinished.
Stream DropBranch(const TableGroup& tables, const std::string& name, bool force);
/// Adds `ahead`, `behind` and `created`.
Stream ListBranches(const TableHandle& table);

/// From the branch's base to its head.
Stream DiffBranch(const TableHandle& table, const std::string& name, DiffOptions options);

/// What would stop a branch of the table from being read or merged.
std::vector<Problem> FindBranchProblems(const TableHandle& table);

}  // namespace upriver
