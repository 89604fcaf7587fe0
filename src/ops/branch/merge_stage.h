#pragma once

#include <string>
#include <vector>

#include "ops/branch/merge_plan.h"
#include "write/staged_commit.h"

namespace upriver {

/// Writes the files of the merge, and judges the result by the table's rules and the user's checks. What it
/// wrote is deleted again if that fails, or for a dry run. Otherwise the parent then gets the branch's files,
/// and the next base is kept, so that only the commit is left. It has no transaction if the merge changes
/// nothing.
StagedCommit Stage(const MergePlan& plan, const MergeOptions& options);

}  // namespace upriver
