#pragma once

#include <optional>

#include "ops/investigate/check/usual.h"

// A count is held against two sets of earlier counts, both from days like its own (`rhythm.h`). The latest 60
// show the table's present level and its scatter. Its peers, made at the same time on other days, show what
// this hour is like. A count that its peers make usual is no finding, growth aside. Otherwise either set can
// make it one, but the peers are few, so they do that only if it is off by a factor of two.

namespace upriver::anomaly {

/// With fewer earlier counts than this, a lull may be a daily table's first quiet day.
inline constexpr std::size_t kWeekOfCommits = 7;

/// `earlier` is oldest first, and has at least `kFewestEarlier` members.
std::optional<Deviation> FindDeviationOfCount(const Observation& now, const Baseline& earlier);

/// Whether the days since a count have shown it to be usual for its time. `others` is oldest first.
bool IsUsualInHindsight(const Observation& then, const Baseline& others);

}  // namespace upriver::anomaly
