#include "ops/investigate/check/counts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ops/investigate/check/rhythm.h"
#include "ops/investigate/check/usual_range.h"

namespace upriver::anomaly {
namespace {

Numbers ScaledCounts(const Baseline& commits) {
  Numbers scaled;
  for (const Observation* commit : commits) scaled.push_back(ScaleCount(commit->measure.value));
  return scaled;
}

Baseline LastOf(const Baseline& commits, std::size_t most) {
  return {commits.end() - static_cast<std::ptrdiff_t>(std::min(most, commits.size())), commits.end()};
}

/// A smaller change than this is never news.
double LeastChange(std::size_t counts) { return std::log(1.3 + 3 / static_cast<double>(counts)); }

/// The change from one commit to the next, or zero unless it is steady. Growth shows from the first third of
/// the counts to the second and again to the last, whereas a step, as from night to day, shows only once.
double SteadySlope(const Numbers& scaled, const Baseline& commits) {
  if (scaled.size() < kWeekOfCommits) return 0;
  Numbers slopes = HalfwayChanges(scaled);
  if (Quantile(slopes, 0.2) * Quantile(slopes, 0.8) <= 0) return 0;
  const auto third = std::ssize(scaled) / 3;
  const double middle = Quantile({scaled.begin() + third, scaled.end() - third}, 0.5);
  const double early = middle - Quantile({scaled.begin(), scaled.begin() + third}, 0.5);
  const double late = Quantile({scaled.end() - third, scaled.end()}, 0.5) - middle;
  if (early * late <= 0 || std::abs(early) > 4 * std::abs(late) || std::abs(late) > 4 * std::abs(early))
    return 0;
  const std::size_t lag = scaled.size() - slopes.size();
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] /= commits[i + lag]->commit - commits[i]->commit;
  return Quantile(std::move(slopes), 0.5);
}

/// The typical change from one count to the next, which tells the scatter whatever the table's rhythm.
double Jitter(const Baseline& latest) {
  const Numbers scaled = ScaledCounts(latest);
  Numbers changes;
  for (std::size_t i = 1; i < scaled.size(); ++i) changes.push_back(std::abs(scaled[i] - scaled[i - 1]));
  return Quantile(std::move(changes), 0.5);
}

/// A change that is news however wide the usual range. Days and nights together make that wide, and would
/// otherwise pass for scatter or for a long tail.
double SureChange(const Baseline& latest) {
  constexpr std::size_t kFewestForJitter = 20;
  if (latest.size() < kFewestForJitter) return std::numeric_limits<double>::infinity();
  return std::max(std::log(3.0), 4 * Jitter(latest));
}

/// Whether a scaled count is within the range of its peers, or near it. Few peers may have missed some of
/// that range, but not much of it if the table is steady.
bool IsAmong(double scaled, const Numbers& peers, const Baseline& latest) {
  const double near = std::clamp(3 * Jitter(latest), std::log(1.3), LeastChange(peers.size()));
  return std::abs(UsualRange(peers).Excess(scaled)) <= near;
}

/// If the scaled count lies outside the range by more than `least`, and than chance and the scatter allow.
std::optional<Deviation> CountBeyond(double scaled, const UsualRange& range, double least, double sure) {
  const double excess = range.Excess(scaled);
  if (std::abs(excess) <= least) return std::nullopt;
  const Deviation deviation{excess > 0, UnscaleCount(range.low()), UnscaleCount(range.high())};
  const double nearest = deviation.is_high ? deviation.high : deviation.low;
  const double chance_error = std::sqrt(nearest);
  if (std::abs(UnscaleCount(scaled) - nearest) <= 3 * chance_error + 10) return std::nullopt;
  // A long tail shows as a high end far above the median.
  const double tail = deviation.is_high ? range.high() - range.median() : 0;
  const double margin = std::max(range.Allowing(2.2) * range.Scatter(), tail);
  if (std::abs(excess) <= std::min(margin, sure)) return std::nullopt;
  return deviation;
}

std::optional<Deviation> AgainstLatest(const Observation& now, const Baseline& latest) {
  const double count = ScaleCount(now.measure.value);
  Numbers scaled = ScaledCounts(latest);
  const double least = LeastChange(latest.size());
  // A trend may have ended, so what is near the last value is never news.
  if (std::abs(count - scaled.back()) <= least) return std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(scaled);
  const double slope = SteadySlope(scaled, latest);
  for (std::size_t i = 0; i < scaled.size(); ++i) scaled[i] += slope * (now.commit - latest[i]->commit);
  auto deviation = CountBeyond(count, UsualRange(std::move(scaled)), least, SureChange(latest));
  if (!deviation) return std::nullopt;
  // What is called usual must have happened.
  for (double* end : {&deviation->low, &deviation->high}) {
    *end = std::clamp(*end, UnscaleCount(lowest), UnscaleCount(highest));
  }
  return deviation;
}

/// How far the chosen commits typically were above the same time of other days.
double AboveTheirPeers(const Baseline& chosen, const Baseline& commits) {
  Numbers changes;
  for (const Observation* commit : chosen) {
    const Numbers peers = ScaledCounts(AtSameTimeOfDay(*commit, commits));
    changes.push_back(peers.empty() ? 0 : ScaleCount(commit->measure.value) - Quantile(peers, 0.5));
  }
  return Quantile(std::move(changes), 0.5);
}

/// Whether counts of this size have not kept to hours of their own, as when a second job runs on demand.
bool ComesAtAnyHour(const Observation& now, const Baseline& commits) {
  Baseline similar = commits;
  std::erase_if(similar, [&](const Observation* other) {
    return std::abs(ScaleCount(other->measure.value) - ScaleCount(now.measure.value)) > std::log(1.5);
  });
  return similar.size() >= 2 && std::abs(AboveTheirPeers(LastOf(similar, 7), commits)) > std::log(2.0);
}

/// The counts at the same time on other days.
class Peers {
 public:
  Peers(const Observation& now, const Baseline& others)
      : count_(ScaleCount(now.measure.value)), are_by_hour_(HasSeveralADay(others)) {
    scaled_ = ScaledCounts(are_by_hour_ ? AtSameTimeOfDay(now, others) : LastOf(others, kBaselineCommits));
    if (are_by_hour_ && !scaled_.empty()) lately_ = AboveTheirPeers(LastOf(others, 3), others);
  }

  bool empty() const { return scaled_.empty(); }

  bool MakeUsual(const Baseline& latest) const {
    return !scaled_.empty() &&
           (IsAmong(count_, scaled_, latest) || IsAmong(count_ - lately_, scaled_, latest));
  }

  std::optional<Deviation> FindDeviation(const Baseline& latest) const {
    constexpr std::size_t kFewestPeers = 4;
    if (scaled_.size() < kFewestPeers) return std::nullopt;
    const UsualRange range(scaled_);
    const double least = std::max(std::log(2.0), 3 * Jitter(latest));
    const double sure = SureChange(latest);
    auto deviation = CountBeyond(count_, range, least, sure);
    if (!deviation || !CountBeyond(count_ - lately_, range, least, sure)) return std::nullopt;
    deviation->is_for_time_of_day = are_by_hour_;
    return deviation;
  }

 private:
  double count_;
  bool are_by_hour_;
  Numbers scaled_;
  /// How far the last three commits were above their own peers. On a holiday, or once a table has doubled,
  /// every hour is unlike the same hour of earlier days, and that should not be news at each of them.
  double lately_ = 0;
};

/// Whether the table has been growing for a day or more and this is a dip, or the reverse. The counts of
/// earlier days are then smaller for that reason alone, and cannot explain it.
bool GoesAgainstTrend(const Deviation& deviation, const Baseline& latest) {
  const double slope = SteadySlope(ScaledCounts(latest), latest);
  return latest.back()->day - latest[0]->day >= 1 && (deviation.is_high ? slope < 0 : slope > 0);
}

/// A lull may be the first weekend, or after a weekend's start a rush may be the first working day.
bool MayBeFirstOfItsDays(const Observation& now, bool is_high, const Baseline& earlier,
                         const Baseline& alike) {
  if (now.measure.value == 0) return false;
  if (!is_high && earlier.size() < kWeekOfCommits) return true;
  return alike.size() < 2 && now.day - earlier[0]->day >= 1 && !KnowsWeekday(now, earlier) &&
         is_high != IsSaturdayOrSunday(now.day);
}

}  // namespace

std::optional<Deviation> FindDeviationOfCount(const Observation& now, const Baseline& earlier) {
  const auto is_same = [&](const Observation* other) { return other->measure.value == now.measure.value; };
  if (std::ranges::all_of(earlier, is_same)) return std::nullopt;
  const Baseline alike = OnAlikeDays(now, earlier);
  const bool has_enough_alike = alike.size() >= kWeekOfCommits;
  const Baseline latest = LastOf(has_enough_alike ? alike : earlier, kBaselineCommits);
  std::optional<Deviation> deviation = AgainstLatest(now, latest);
  const bool is_settled = deviation && has_enough_alike && GoesAgainstTrend(*deviation, latest);
  // With one commit a day, the peers are those latest, unless they were too few.
  if (!is_settled && (HasSeveralADay(earlier) || (!has_enough_alike && alike != earlier))) {
    const Peers peers(now, alike);
    if (peers.MakeUsual(latest)) return std::nullopt;
    // On the first day of its sort, the same hour of other days can still explain a count.
    if (deviation && peers.empty() && HasSeveralADay(earlier) && Peers(now, earlier).MakeUsual(latest))
      return std::nullopt;
    const bool spans_a_day = !alike.empty() && now.day - alike[0]->day >= 1;
    const auto for_peers = spans_a_day ? peers.FindDeviation(latest) : std::nullopt;
    if (for_peers && !(for_peers->is_for_time_of_day && ComesAtAnyHour(now, alike))) deviation = for_peers;
  }
  if (!deviation || MayBeFirstOfItsDays(now, deviation->is_high, earlier, alike)) return std::nullopt;
  // The table may have grown since the last days of this sort, so a count must be high for the others too.
  const bool has_grown = deviation->is_high && alike != earlier && !deviation->is_for_time_of_day &&
                         now.measure.value < 1.5 * earlier.back()->measure.value;
  return has_grown ? std::nullopt : deviation;
}

bool IsUsualInHindsight(const Observation& then, const Baseline& others) {
  const auto later_peers = [&](Baseline commits) {
    std::erase_if(commits, [&](const Observation* other) { return other->day < then.day + 0.5; });
    return HasSeveralADay(others) ? AtSameTimeOfDay(then, commits) : commits;
  };
  Baseline peers = later_peers(OnAlikeDays(then, others));
  if (peers.empty()) peers = later_peers(others);
  return peers.size() >= 2 &&
         IsAmong(ScaleCount(then.measure.value), ScaledCounts(peers), LastOf(others, kBaselineCommits));
}

}  // namespace upriver::anomaly
