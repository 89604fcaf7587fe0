#pragma once

#include "table/ref_spelling.h"
#include "table/table_handle.h"

namespace upriver {

/// Which commit a time between two commits means.
enum class TimeRounding { kAtOrBefore, kAtOrAfter };

/// The one resolver. It checks the range of a time, and notes which version it chose; a number is returned as
/// it is. Rounding up, a time after the last commit gives the version that comes next.
Version ResolveVersion(const TableHandle& table, const Ref& ref,
                       TimeRounding rounding = TimeRounding::kAtOrBefore);
/// What `latest~n` means, for a caller that has fixed which version is the latest.
Version CountBack(const TableHandle& table, Version latest, BeforeLatest ref);

StatePtr ResolveState(const TableHandle& table, const Ref& ref);

}  // namespace upriver
