#include "ops/investigate/check/usual.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "ops/investigate/check/usual_range.h"

namespace upriver::anomaly {
namespace {

Numbers Gather(const Baseline& earlier, double Measure::* member = &Measure::value) {
  Numbers numbers;
  for (const Observation* observation : earlier) numbers.push_back(observation->measure.*member);
  return numbers;
}

Numbers Mapped(Numbers values, const std::function<double(double)>& map) {
  std::ranges::transform(values, values.begin(), map);
  return values;
}

/// The logarithms of the positive values.
Numbers PositiveLogs(Numbers values) {
  std::erase_if(values, [](double value) { return value <= 0; });
  return Mapped(std::move(values), [](double value) { return std::log(value); });
}

/// Shares are compared by the arcsine of their root, whose chance error depends only on the number of rows.
bool ShareDeviates(Metric metric, const Measure& now, const Numbers& earlier) {
  const UsualRange plain(earlier);
  const double change = std::abs(plain.Excess(now.value));
  if (change == 0) return false;
  if (now.is_strict && plain.high() == 0) return true;
  const bool is_of_value = metric == Metric::kValueShare || metric == Metric::kCommonestShare ||
                           metric == Metric::kWholeShare || metric == Metric::kUpperCaseShare ||
                           metric == Metric::kNonAsciiShare;
  const bool has_vanished = now.value == 0 && plain.low() > 0.03;
  double least = plain.high() == 0 ? 0.01 : 0.04;
  if (metric == Metric::kRepeatShare && plain.high() == 0) least = 0;
  if (is_of_value && !has_vanished) least = 0.1;
  if (metric == Metric::kNewValueShare) least = 0.04;
  if (change < least) return false;
  const auto angle = [](double share) { return std::asin(std::sqrt(share)); };
  const UsualRange range(Mapped(earlier, angle));
  const double chance = 0.5 / std::sqrt(now.rows);
  const double excess = std::abs(range.Excess(angle(now.value)));
  return excess > 4.5 * chance && excess > range.Margin(2.5);
}

bool IsRising(Metric metric, const Baseline& earlier) {
  if (metric != Metric::kMin && metric != Metric::kMax && metric != Metric::kMedian) return false;
  const Measure& last = earlier.back()->measure;
  // With many commits a day, the date of the newest rows stands still for most of them.
  const bool follows_calendar = last.is_time() && std::abs(last.value - earlier.back()->day) < 3;
  if (metric == Metric::kMax && follows_calendar && std::ranges::is_sorted(Gather(earlier))) return true;
  // An hour, or a day of the month or the year, rises only until it starts again.
  const bool may_wrap = last.width <= 1 && last.value <= 366;
  const bool has_come_far = last.value - earlier[0]->measure.value > 0.02 * last.width;
  const bool is_id = last.is_integer() && !may_wrap && has_come_far;
  return (is_id || last.is_time()) && Quantile(HalfwayChanges(Gather(earlier)), 0.1) > 0;
}

/// For ids and times, which are held against the last value and the usual step.
std::optional<Deviation> RisingDeviation(Metric metric, const Observation& now, const Baseline& earlier) {
  const Measure& measure = now.measure;
  const Observation& last = *earlier.back();
  Numbers steps;
  for (std::size_t i = 1; i < earlier.size(); ++i)
    steps.push_back(earlier[i]->measure.value - earlier[i - 1]->measure.value);
  const UsualRange range(steps);
  const double commits_a_step = (last.commit - earlier[0]->commit) / static_cast<double>(steps.size());
  const double stride = std::max({range.high(), -range.low(), 1e-9});
  double ahead =
      10 * stride * std::max(1.0, (now.commit - last.commit) / commits_a_step) + 2 * last.measure.width;
  double behind = 3 * stride + 4 * std::max(-range.low(), 0.0);
  if (measure.is_time()) {
    constexpr double kLateDays = 35;  // A few rows may well arrive late.
    ahead += now.day - last.day + 3;
    behind += metric == Metric::kMin ? kLateDays : 2;
  } else if (measure.is_integer()) {
    ahead += 3 * (now.rows_so_far - last.rows_so_far);
  }
  const double before_last = earlier[earlier.size() - 2]->measure.value;
  const bool always_rose = metric == Metric::kMax && steps.size() >= 7 && std::ranges::min(steps) > 0 &&
                           (measure.is_time() || (measure.is_integer() && range.low() >= 10));
  const bool has_stalled =
      always_rose && (measure.value == last.measure.value || measure.value <= before_last);
  // The last value may have been a late one.
  const bool is_high = measure.value > std::ranges::max(Gather(earlier)) + ahead;
  if (!is_high && !has_stalled && measure.value >= std::min(last.measure.value, before_last) - behind) {
    return std::nullopt;
  }
  return Deviation{is_high, earlier[0]->measure.value, last.measure.value, true};
}

bool TimeDeviates(const Observation& now, const Baseline& earlier, double width) {
  constexpr double kLeastDays = 35;
  const UsualRange range(Gather(earlier));
  const double excess = range.Excess(now.measure.value);
  const double waited = excess > 0 ? now.day - earlier.back()->day : 0;
  return std::abs(excess) > kLeastDays + waited + width / 2 && std::abs(excess) > range.Margin(4);
}

/// A bound that is always the same fraction belongs to one row that each commit writes again. It tells
/// nothing of how far the next row may lie.
bool IsOneRow(double bound, const UsualRange& range) {
  return bound == range.median() && bound != std::round(bound);
}

/// A maximum above its usual range; or, with every sign turned, a minimum below. A long tail makes it scatter
/// by ratios, and lets a larger commit reach further.
bool ReachesFurther(double value, const Numbers& earlier, double width, double size_ratio) {
  const UsualRange plain(earlier);
  const double excess = plain.Excess(value);
  if (width == 0) return plain.high() != 0 && excess > 9 * std::abs(plain.high());
  if (plain.high() <= 0) return excess > width && excess > plain.Margin(3.5);
  const bool has_ceiling = earlier.size() >= 10 && plain.high() - plain.low() < 0.05 * width;
  double least_widths = has_ceiling ? 0.5 : 1.5;
  if (IsOneRow(plain.high(), plain)) least_widths = 4;
  if (excess <= least_widths * width) return false;
  const UsualRange logs(PositiveLogs(earlier));
  return logs.Excess(std::log(value)) > logs.Margin(3.2) + 0.7 * std::log(std::max(size_ratio, 1.0));
}

/// Whether a value that was always positive has changed by more than this ratio, and than its scatter allows.
bool ChangesByRatio(double value, const Numbers& earlier, double least_ratio) {
  if (UsualRange(earlier).low() <= 0) return false;
  if (value <= 0) return true;
  const UsualRange logs(PositiveLogs(earlier));
  const double excess = std::abs(logs.Excess(std::log(value)));
  return excess > std::log(least_ratio) && excess > logs.Margin(3);
}

/// Whether a minimum is zero or negative, where the values had kept above that.
bool BreaksFloor(const Measure& now, const Numbers& earlier, double width) {
  const UsualRange range(earlier);
  const double fall = range.low() - now.value;
  const bool is_one_among_many = now.is_integer() && width > 50 * range.low();
  const bool meets_zero = range.low() > 0 && now.value == 0 && earlier.size() >= 15 && !is_one_among_many;
  const bool crosses_zero = range.low() >= 0 && now.value < 0;
  if (width == 0 || !(meets_zero || crosses_zero) || fall <= range.Margin(4)) return false;
  const bool has_floor =
      earlier.size() >= 8 && range.high() - range.low() < 0.02 * width && !IsOneRow(range.low(), range);
  return has_floor || fall > 0.4 * width;
}

bool BoundDeviates(Metric metric, const Measure& now, const Numbers& earlier, double width,
                   double size_ratio) {
  const UsualRange plain(earlier);
  const double excess = plain.Excess(now.value);
  const double outward = metric == Metric::kMax ? 1 : -1;
  if (excess * outward > 0) {
    if (metric == Metric::kMin && BreaksFloor(now, earlier, width)) return true;
    return ReachesFurther(outward * now.value, Mapped(earlier, [&](double v) { return outward * v; }), width,
                          size_ratio);
  }
  // A small commit may well lack the extremes.
  constexpr double kFewestRows = 20;
  if (now.rows < kFewestRows || width == 0) return false;
  const double shortfall = std::max(1 / size_ratio, 1.0);
  if (std::abs(excess) > 0.9 * width && shortfall < 4 && std::abs(excess) > plain.Margin(3.5)) return true;
  return ChangesByRatio(now.value, earlier, 4 * shortfall);
}

bool MiddleDeviates(Metric metric, const Measure& now, const Numbers& earlier, double width) {
  constexpr double kFewestRows = 10;
  if (now.rows < kFewestRows) return false;
  const UsualRange range(earlier);
  const double excess = std::abs(range.Excess(now.value));
  double least = width * (0.3 + 5 / std::sqrt(now.rows));
  if (metric == Metric::kLength)
    least = std::max({width * 3 / std::sqrt(now.rows), 0.2 * range.median(), 1.0});
  if (metric == Metric::kFactor) least = std::max(least, 0.25 * std::abs(range.median()));
  if (now.is_integer()) least = std::max(least, 1.0);
  if (metric == Metric::kMedian && width == 0) least = std::max(least, 9 * std::abs(range.high()));
  if (excess > least && excess > range.Margin(3)) return true;
  if (width == 0 || now.value <= 0) return false;
  double least_ratio = 3 + 30 / std::sqrt(now.rows);
  if (metric == Metric::kMedian && range.low() > 0 && (excess > 1 || !now.is_integer())) {
    // Amounts are skewed, so half their median is still within their middle half. On a scale of ratios, the
    // chance error of a median is about the width of the middle half over the root of the number of rows.
    const double ratio_width = 2 * std::asinh(width / (2 * range.median()));
    least_ratio = std::clamp(std::exp(4 * ratio_width / std::sqrt(now.rows)), 1.4, least_ratio);
  }
  return ChangesByRatio(now.value, earlier, least_ratio);
}

}  // namespace

std::optional<Deviation> FindDeviation(Metric metric, const Observation& now, const Baseline& earlier) {
  const Measure& measure = now.measure;
  const Numbers values = Gather(earlier);
  if (IsRising(metric, earlier)) return RisingDeviation(metric, now, earlier);
  const UsualRange range(values);
  if (range.Excess(measure.value) == 0) return std::nullopt;
  const double width = Quantile(Gather(earlier, &Measure::width), 0.5);
  bool deviates = false;
  if (IsShare(metric)) {
    deviates = ShareDeviates(metric, measure, values);
  } else if (measure.is_time()) {
    deviates = TimeDeviates(now, earlier, width);
  } else if (metric == Metric::kMin || metric == Metric::kMax) {
    const double size_ratio = measure.rows / Quantile(Gather(earlier, &Measure::rows), 0.5);
    deviates = BoundDeviates(metric, measure, values, width, size_ratio);
  } else {
    deviates = MiddleDeviates(metric, measure, values, width);
  }
  if (!deviates) return std::nullopt;
  return Deviation{measure.value > range.high(), range.low(), range.high()};
}

}  // namespace upriver::anomaly
