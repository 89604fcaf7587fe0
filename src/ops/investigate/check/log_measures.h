#pragma once

#include "compare/commit_walk.h"
#include "ops/investigate/check/measure.h"

namespace upriver::anomaly {

/// All that the log says of a commit, but for its time and the size of the table.
Profile ProfileFromLog(const Commit& commit, const Context& context);

}  // namespace upriver::anomaly
