#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ops/investigate/check/measure.h"

// What is usual for a measure is the range of its earlier values, less the highest and the lowest. A value
// deviates if it lies beyond that by a margin. The margin grows with the scatter of the earlier values and
// with the chance error of a small commit, and shrinks as the history grows. It has a floor, so that a change
// too small to matter is no finding, however steady the table.

namespace upriver::anomaly {

/// A measure, and where its commit stands in the table's life.
struct Observation {
  Measure measure;
  double commit = 0;          ///< Its number among all of the table's.
  double day = 0;             ///< Its time on the caller's clocks, in days since 1970.
  double rows_so_far = 0;     ///< Inserted by it and all before it.
  bool is_set_aside = false;  ///< It deviated, so it does not say what is usual.
};
using Baseline = std::vector<const Observation*>;

struct Deviation {
  bool is_high = false;
  double low = 0;
  double high = 0;
  bool was_rising = false;          ///< Then `high` is the last value before this one.
  bool is_for_time_of_day = false;  ///< The range is that of earlier days at about this time.
};

/// With fewer earlier values than this, nothing is judged.
inline constexpr std::size_t kFewestEarlier = 5;
/// How many of the latest values say what is usual.
inline constexpr std::size_t kBaselineCommits = 60;

/// For all but counts, which are in `counts.h`. `earlier` is oldest first, and has at least `kFewestEarlier`
/// members.
std::optional<Deviation> FindDeviation(Metric metric, const Observation& now, const Baseline& earlier);

}  // namespace upriver::anomaly
