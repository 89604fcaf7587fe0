#pragma once

#include <set>
#include <vector>

#include "ops/sets/table_group.h"

namespace upriver {

/// For each table, the versions that `commits` names.
std::vector<std::set<Version>> ChooseCommits(const TableGroup& tables, const Commits& commits);

}  // namespace upriver
