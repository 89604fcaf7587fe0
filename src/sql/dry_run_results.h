#pragma once

#include <string>

#include "base/stream.h"
#include "edit/edit_plan.h"
#include "session/dry_run.h"

// What a dry run gives for the statements that have no result when they are run for real.

namespace upriver {

/// Applies the plan. Gives no result, or in a rehearsal the numbers of rows that it would insert and delete.
Stream ApplyAndCountIfRehearsed(EditPlan plan);

/// A row for each thing that the current statement would do, in the column `would`.
Stream ActionRows(const DryRun& dry_run);

/// A change's result in a few words, for a caller who is given only the last result of a script.
std::string ResultSummary(const Batch& result, const Zone& zone);

}  // namespace upriver
