#pragma once

#include "log/table_state.h"
#include "table/ref_spelling.h"

namespace upriver {

/// Which commit a time between two commits means.
enum class TimeRounding { kAtOrBefore, kAtOrAfter };

/// The one resolver. It checks the range of a time, and notes which version it chose; a number is returned as
/// it is. Rounding up, a time after the last commit gives the version that comes next.
Version ResolveVersion(const DeltaLog& log, const Ref& ref,
                       TimeRounding rounding = TimeRounding::kAtOrBefore);
StatePtr ResolveState(const DeltaLog& log, const Ref& ref);

}  // namespace upriver
