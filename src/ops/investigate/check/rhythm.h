#pragma once

#include "ops/investigate/check/usual.h"

// Many tables are busier by day than by night, and on some days of the week than on others. These functions
// choose the commits that were made at a moment like a given one. Each list is of counts, oldest first.

namespace upriver::anomaly {

/// Counts are compared by their ratios, so on this scale. An offset keeps small ones from having large
/// ratios.
double ScaleCount(double rows);
double UnscaleCount(double scaled);

bool IsSaturdayOrSunday(double day);

/// Whether one of `others` was made on the same day of another week.
bool KnowsWeekday(const Observation& now, const Baseline& others);

/// Those made on the days of the week that are about as busy as this one, at this time of day. Until this day
/// of the week has been seen, Saturday and Sunday are taken to be like each other and unlike the rest.
Baseline OnAlikeDays(const Observation& now, const Baseline& others);

bool HasSeveralADay(const Baseline& commits);

/// Those made at about the same time on other days of the nearest four weeks: within 20 minutes of it, or up
/// to three hours if it takes that to find eight.
Baseline AtSameTimeOfDay(const Observation& now, const Baseline& others);

}  // namespace upriver::anomaly
