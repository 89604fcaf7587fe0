#include "ops/investigate/check/rhythm.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <map>
#include <ranges>
#include <utility>

#include "ops/investigate/check/usual_range.h"

namespace upriver::anomaly {
namespace {

constexpr double kCountOffset = 5;
constexpr int kWeekdays = 7;

using WeekdaySet = std::array<bool, kWeekdays>;

std::int64_t DateOf(double day) { return static_cast<std::int64_t>(std::floor(day)); }

/// Counted from Thursday, as 1970 began on one.
int WeekdayOf(double day) { return static_cast<int>((DateOf(day) % kWeekdays + kWeekdays) % kWeekdays); }

/// How far apart two times are on the clock's face.
double MinutesApart(const Observation& a, const Observation& b) {
  const double days = a.day - b.day;
  return std::abs(days - std::round(days)) * 24 * 60;
}

/// For each other date of the last eight weeks, the commit that is nearest to this time of day.
Baseline OneForEachDate(const Observation& now, const Baseline& others) {
  Baseline chosen;
  for (const Observation* other : others) {
    if (DateOf(other->day) == DateOf(now.day) || now.day - other->day > 8 * kWeekdays) continue;
    if (chosen.empty() || DateOf(chosen.back()->day) != DateOf(other->day)) {
      chosen.push_back(other);
    } else if (MinutesApart(now, *other) < MinutesApart(now, *chosen.back())) {
      chosen.back() = other;
    }
  }
  if (chosen.empty()) return chosen;
  // The log may hold only a part of a date.
  Numbers minutes;
  for (const Observation* other : chosen) minutes.push_back(MinutesApart(now, *other));
  const double reach = 2 * Quantile(std::move(minutes), 0.5) + 60;
  std::erase_if(chosen, [&](const Observation* other) { return MinutesApart(now, *other) > reach; });
  return chosen;
}

/// Each scaled count less the median of the seven around it, which takes out growth.
Numbers AgainstTheirWeeks(const Baseline& dates) {
  Numbers counts;
  for (const Observation* date : dates) counts.push_back(ScaleCount(date->measure.value));
  const std::ptrdiff_t week = std::min<std::ptrdiff_t>(kWeekdays, std::ssize(counts));
  Numbers relative;
  for (std::ptrdiff_t i = 0; i < std::ssize(counts); ++i) {
    const auto first =
        counts.begin() + std::clamp<std::ptrdiff_t>(i - week / 2, 0, std::ssize(counts) - week);
    relative.push_back(counts[i] - Quantile({first, first + week}, 0.5));
  }
  return relative;
}

/// Sorts the days of the week by how busy they are, and parts them wherever there is a clear gap.
WeekdaySet AlikeWeekdays(const Observation& now, const Baseline& dates) {
  const Numbers relative = AgainstTheirWeeks(dates);
  std::map<int, Numbers> by_weekday;
  for (std::size_t i = 0; i < dates.size(); ++i) by_weekday[WeekdayOf(dates[i]->day)].push_back(relative[i]);
  std::vector<std::pair<double, int>> levels;
  for (const auto& [weekday, counts] : by_weekday) levels.emplace_back(Quantile(counts, 0.5), weekday);
  std::ranges::sort(levels);
  const double weeks = static_cast<double>(dates.size()) / static_cast<double>(levels.size());
  const double clear_gap = std::max(std::log(1.4), 1.5 * UsualRange(relative).Scatter() / std::sqrt(weeks));
  WeekdaySet alike = {};
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (i > 0 && levels[i].first - levels[i - 1].first > clear_gap) {
      if (alike[WeekdayOf(now.day)]) break;
      alike = {};
    }
    alike[levels[i].second] = true;
  }
  return alike;
}

}  // namespace

double ScaleCount(double rows) { return std::log(rows + kCountOffset); }

double UnscaleCount(double scaled) { return std::max(std::round(std::exp(scaled) - kCountOffset), 0.0); }

bool IsSaturdayOrSunday(double day) { return WeekdayOf(day) == 2 || WeekdayOf(day) == 3; }

bool KnowsWeekday(const Observation& now, const Baseline& others) {
  return std::ranges::any_of(others, [&](const Observation* other) {
    return WeekdayOf(other->day) == WeekdayOf(now.day) && DateOf(other->day) != DateOf(now.day);
  });
}

Baseline OnAlikeDays(const Observation& now, const Baseline& others) {
  const Baseline dates = OneForEachDate(now, others);
  WeekdaySet is_alike = {};
  if (KnowsWeekday(now, dates)) {
    is_alike = AlikeWeekdays(now, dates);
  } else {
    for (int day = 0; day < kWeekdays; ++day)
      is_alike[day] = IsSaturdayOrSunday(day) == IsSaturdayOrSunday(now.day);
  }
  Baseline alike = others;
  std::erase_if(alike, [&](const Observation* other) { return !is_alike[WeekdayOf(other->day)]; });
  return alike;
}

bool HasSeveralADay(const Baseline& commits) {
  std::size_t repeats = 0;
  for (std::size_t i = 1; i < commits.size(); ++i) {
    if (DateOf(commits[i]->day) == DateOf(commits[i - 1]->day)) ++repeats;
  }
  return 3 * repeats > commits.size();
}

Baseline AtSameTimeOfDay(const Observation& now, const Baseline& others) {
  constexpr std::ptrdiff_t kEnough = 8;
  Baseline nearest;
  Numbers minutes;
  for (const Observation* other : others | std::views::reverse) {
    const double days = std::abs(now.day - other->day);
    if (days < 0.5 || days > 4 * kWeekdays + 0.5 || MinutesApart(now, *other) > 3 * 60) continue;
    nearest.push_back(other);
    minutes.push_back(MinutesApart(now, *other));
  }
  if (std::ssize(nearest) > kEnough) {
    std::ranges::nth_element(minutes, minutes.begin() + kEnough - 1);
    // A little further than the eighth, since no job is quite on time.
    const double reach = std::max(20.0, 1.25 * minutes[kEnough - 1]);
    std::erase_if(nearest, [&](const Observation* other) { return MinutesApart(now, *other) > reach; });
  }
  nearest.resize(std::min(nearest.size(), kBaselineCommits));
  std::ranges::reverse(nearest);
  return nearest;
}

}  // namespace upriver::anomaly
