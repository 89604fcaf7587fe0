#include "ops/investigate/check/usual.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace upriver::anomaly {
namespace {

using Numbers = std::vector<double>;

Numbers Gather(const Baseline& earlier, double Measure::* member = &Measure::value) {
  Numbers numbers;
  for (const Observation* observation : earlier) numbers.push_back(observation->measure.*member);
  return numbers;
}

/// The usual range of some values, and their scatter.
class UsualRange {
 public:
  explicit UsualRange(Numbers values) : sorted_(std::move(values)) { std::ranges::sort(sorted_); }

  double low() const { return sorted_[sorted_.size() > 2 ? 1 : 0]; }
  double high() const { return sorted_[sorted_.size() - (sorted_.size() > 2 ? 2 : 1)]; }
  double median() const { return sorted_[sorted_.size() / 2]; }
  /// How far the value lies outside: above if positive.
  double Excess(double value) const { return value - std::clamp(value, low(), high()); }

  /// Rousseeuw and Croux's Qn, the first quartile of the distances between values. It estimates a standard
  /// deviation, but neither outliers nor a second cluster, such as weekends, inflate it.
  double Scatter() const {
    constexpr double kToDeviation = 2.22;
    Numbers distances = {0};
    for (std::size_t i = 1; i < sorted_.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) distances.push_back(sorted_[i] - sorted_[j]);
    }
    return kToDeviation * Quantile(std::move(distances), 0.25);
  }

  /// That many deviations, and more while the values are few. Ties would make the scatter zero, so the range
  /// bounds it from below.
  double Margin(double deviations) const {
    return Allowing(deviations) * std::max(Scatter(), (high() - low()) / 4);
  }
  double Allowing(double deviations) const { return deviations + 14 / static_cast<double>(sorted_.size()); }

 private:
  Numbers sorted_;
};

Numbers Mapped(Numbers values, const std::function<double(double)>& map) {
  std::ranges::transform(values, values.begin(), map);
  return values;
}

/// The logarithms of the positive values.
Numbers PositiveLogs(Numbers values) {
  std::erase_if(values, [](double value) { return value <= 0; });
  return Mapped(std::move(values), [](double value) { return std::log(value); });
}

/// The change from each value of the first half to its counterpart in the second.
Numbers HalfwayChanges(const Numbers& values) {
  const std::size_t lag = values.size() / 2;
  Numbers changes;
  for (std::size_t i = lag; i < values.size(); ++i) changes.push_back(values[i] - values[i - lag]);
  return changes;
}

/// Brings the values of a steadily growing or shrinking series to the level that it has now reached.
Numbers WithoutTrend(Numbers values, const Observation& now, const Baseline& earlier) {
  constexpr std::size_t kFewestForTrend = 7;
  if (values.size() < kFewestForTrend) return values;
  Numbers slopes = HalfwayChanges(values);
  if (Quantile(slopes, 0.2) * Quantile(slopes, 0.8) <= 0) return values;
  const std::size_t lag = values.size() - slopes.size();
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] /= earlier[i + lag]->commit - earlier[i]->commit;
  const double slope = Quantile(std::move(slopes), 0.5);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += slope * (now.commit - earlier[i]->commit);
  return values;
}

/// Counts are compared by their ratios.
std::optional<Deviation> DeviationOfCount(const Observation& now, const Baseline& earlier) {
  constexpr double kOffset = 5;  // Keeps small counts from having large ratios.
  const auto to_scale = [](double rows) { return std::log(rows + kOffset); };
  const auto to_rows = [](double scaled) { return std::max(std::round(std::exp(scaled) - kOffset), 0.0); };
  const double count = now.measure.value;
  const Numbers scaled = Mapped(Gather(earlier), to_scale);
  const double least = std::log(1.3 + 3 / static_cast<double>(earlier.size()));
  // A trend may have ended, so what is near the last value is never news.
  if (std::abs(to_scale(count) - scaled.back()) <= least) return std::nullopt;
  const UsualRange range(WithoutTrend(scaled, now, earlier));
  const double excess = range.Excess(to_scale(count));
  if (std::abs(excess) <= least) return std::nullopt;
  const Deviation deviation{excess > 0, to_rows(range.low()), to_rows(range.high())};
  const double nearest = deviation.is_high ? deviation.high : deviation.low;
  const double chance_error = std::sqrt(nearest);
  if (std::abs(count - nearest) <= 3 * chance_error + 10) return std::nullopt;
  // A long tail shows as a high end far above the median.
  const double tail = deviation.is_high ? range.high() - range.median() : 0;
  if (std::abs(excess) <= std::max(range.Allowing(2.2) * range.Scatter(), tail)) return std::nullopt;
  return deviation;
}

/// Shares are compared by the arcsine of their root, whose chance error depends only on the number of rows.
bool ShareDeviates(Metric metric, const Measure& now, const Numbers& earlier) {
  const UsualRange plain(earlier);
  const double change = std::abs(plain.Excess(now.value));
  if (change == 0) return false;
  if (now.is_strict && plain.high() == 0) return true;
  const bool is_of_value = metric == Metric::kValueShare || metric == Metric::kCommonestShare ||
                           metric == Metric::kWholeShare || metric == Metric::kUpperCaseShare;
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
  const bool is_high = measure.value > last.measure.value + ahead;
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
  return width > 0 && now.value > 0 && ChangesByRatio(now.value, earlier, 3 + 30 / std::sqrt(now.rows));
}

}  // namespace

double Quantile(std::vector<double> values, double share) {
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  const auto at = values.begin() + std::min(rank, std::ssize(values) - 1);
  std::ranges::nth_element(values, at);
  return *at;
}

std::optional<Deviation> FindDeviation(Metric metric, const Observation& now, const Baseline& earlier) {
  if (IsCount(metric)) return DeviationOfCount(now, earlier);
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
