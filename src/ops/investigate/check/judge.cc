#include "ops/investigate/check/judge.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <tuple>

#include "base/text.h"
#include "compare/definition_diff.h"
#include "ops/investigate/check/counts.h"
#include "ops/investigate/check/rhythm.h"

namespace upriver::anomaly {
namespace {

/// Counts are kept for longer than other measures, so that a busy table still remembers the week before.
constexpr std::size_t kKeptCounts = 1500;
/// How long a count of the first week waits for later days to explain it.
constexpr double kHindsightDays = 22;
/// How many commits must have changed rows before the table as a whole has habits.
constexpr std::size_t kFewestForHabits = 8;

double LocalDay(Time time, const Zone& zone) {
  const std::int64_t millis = ToMillis(time);
  return static_cast<double>(millis + zone.OffsetSeconds(millis * 1000) * 1000) / 86'400'000;
}

Baseline NotSetAside(const std::deque<Observation>& series) {
  Baseline baseline;
  for (const Observation& observation : series) {
    if (!observation.is_set_aside) baseline.push_back(&observation);
  }
  return baseline;
}

/// Before the latest counts, one in ten minutes is enough to tell the table's rhythm.
void ForgetOldCounts(std::deque<Observation>& series) {
  constexpr double kTenMinutes = 10.0 / (24 * 60);
  if (series.size() <= kBaselineCommits + 1) return;
  const auto old = series.end() - kBaselineCommits - 1;
  if (!old->is_set_aside && old->day - std::prev(old)->day < kTenMinutes) series.erase(old);
  if (series.size() > kKeptCounts) series.pop_front();
}

/// Findings on one column mostly say the same thing, so one about its values is enough.
std::vector<Finding> Condense(const Profile& commit, std::vector<std::pair<Subject, Deviation>> deviations,
                              const Zone& zone) {
  const auto excess = [&](const std::pair<Subject, Deviation>& entry) {
    const auto& [subject, deviation] = entry;
    const double value = commit.measures.at(subject).value;
    return subject.metric == Metric::kValueShare
               ? std::max(value - deviation.high, (deviation.low - value) / 2)
               : 0;
  };
  std::ranges::stable_sort(deviations, {}, [&](const auto& entry) {
    // Numbers also become whole when they are scaled up, and then the scale is the news.
    const Metric metric = entry.first.metric;
    return std::tuple(metric == Metric::kWholeShare, metric, -excess(entry));
  });
  std::vector<Finding> findings;
  std::set<std::pair<std::string, bool>> said;
  for (const auto& [subject, deviation] : deviations) {
    if (!subject.column.empty() && !said.emplace(subject.column, IsCount(subject.metric)).second) continue;
    findings.push_back(Describe(subject, commit.measures.at(subject), deviation, zone));
  }
  return findings;
}

/// Whether an update multiplied every value by about the same large factor.
bool IsRescaled(const Profile& commit, const Subject& subject) {
  const Measure& factor = commit.measures.at(subject);
  if (factor.value == 0 || factor.width > 0.01 * std::abs(factor.value)) return false;
  // Counters that all go from 1 to 2 have been doubled too, so a small factor needs values that differ.
  const bool values_differ = commit.measures.at({Metric::kMedian, subject.column, subject.part}).width > 0;
  const double least = values_differ ? 1.9 : 9;
  return factor.value >= least || factor.value <= 1 / least;
}

/// How many different values the new rows of some commits have had in a column of codes or names.
std::ptrdiff_t ValuesInUse(const std::map<Subject, std::deque<Observation>>& series,
                           const std::string& column) {
  return std::ranges::count_if(series, [&](const auto& entry) {
    const auto& [subject, shares] = entry;
    return subject.metric == Metric::kValueShare && subject.column == column &&
           subject.part == Part::kInserted &&
           std::ranges::any_of(shares, [](const Observation& share) { return share.measure.value > 0; });
  });
}

bool IsAllowed(const Measure& measure, const Deviation& deviation) {
  return deviation.is_high ? measure.may_rise : measure.may_fall;
}

}  // namespace

Observation CommitJudge::Observe(const Profile& commit, const Measure& measure) const {
  return {measure, commits_, LocalDay(commit.time, zone_), rows_so_far_};
}

/// A value that deviates is set aside, so that it does not spoil the baseline. When several that were set
/// aside agree with a new one, they have become the table's habit.
std::optional<Deviation> CommitJudge::Learn(const Subject& subject, Observation now, Series& series) const {
  const bool is_count = IsCount(subject.metric);
  std::optional<Deviation> deviation;
  if (const Baseline earlier = NotSetAside(series); earlier.size() >= kFewestEarlier) {
    deviation = is_count ? FindDeviationOfCount(now, earlier) : FindDeviation(subject.metric, now, earlier);
  }
  if (deviation) {
    const std::size_t enough = is_count ? 2 : 3;
    const double value = now.measure.value;
    const auto is_same_side = [&](const Observation& other) {
      return other.is_set_aside && (other.measure.value > deviation->high) == deviation->is_high;
    };
    const auto is_near = [&](const Observation& other) {
      return is_same_side(other) && std::abs(other.measure.value - value) <= 0.35 * std::abs(value);
    };
    const auto run = std::ranges::find_if_not(series.rbegin(), series.rend(), is_same_side) - series.rbegin();
    const bool has_moved = std::cmp_greater_equal(run, enough);
    // What keeps coming back, such as a monthly load, is a habit too.
    const bool recurs = std::cmp_greater_equal(std::ranges::count_if(series, is_near), enough);
    if (has_moved && deviation->was_rising) series.erase(series.begin(), series.end() - run);
    for (Observation& other : series) {
      if ((has_moved && is_same_side(other)) || (recurs && is_near(other))) other.is_set_aside = false;
    }
    if (has_moved || recurs) deviation.reset();
  }
  // One in a direction that is never reported is no sign of a fault, unless the files inherited it. Within
  // the first week it is as likely to be a habit that has not yet shown.
  now.is_set_aside = deviation && (IsAllowed(now.measure, *deviation) || subject.part == Part::kFiles) &&
                     series.size() >= kWeekOfCommits;
  series.push_back(std::move(now));
  if (is_count) {
    ForgetOldCounts(series);
  } else if (series.size() > kBaselineCommits) {
    series.pop_front();
  }
  return deviation;
}

/// A good commit that puts right what a bad one did differs from its predecessor just as much.
bool CommitJudge::MayRepair(const Profile& commit, const Kind& kind, const Subject& subject) const {
  for (const std::set<Subject>* reported : {&last_reported_, &kind.last_reported}) {
    if (reported->empty()) continue;
    const auto was = [&](Metric metric) { return reported->contains({metric}); };
    const bool same_column = std::ranges::count(*reported, subject.column, &Subject::column) > 0;
    const bool is_relative = subject.metric == Metric::kCellsChanged || subject.metric == Metric::kFactor;
    if (commit.is_overwrite) {
      const bool is_of_changed_rows = subject.part != Part::kFiles && subject.metric != Metric::kRepeatShare;
      if (is_relative || is_of_changed_rows || subject.metric == Metric::kRowsChanged ||
          subject.metric == Metric::kRowsDeleted) {
        return true;
      }
    } else if (commit.kind != "append") {
      if (is_relative && same_column) return true;
      if (subject.metric == Metric::kRowsInserted && was(Metric::kRowsDeleted)) return true;
      if (subject.metric == Metric::kRowsDeleted && was(Metric::kRowsInserted)) return true;
    }
  }
  return false;
}

/// A commit with few of its kind may pick any rows, but should not write what the table's usual commits never
/// do.
CommitJudge::Deviations CommitJudge::JudgeAgainstOtherKinds(const Profile& commit) const {
  const auto main =
      std::ranges::max_element(kinds_, {}, [](const auto& entry) { return entry.second.commits; });
  Deviations deviations;
  if (main->first == commit.kind) return deviations;
  for (const auto& [subject, measure] : commit.measures) {
    constexpr double kFewestRows = 20;
    const Metric metric = subject.metric;
    if (metric == Metric::kFactor && measure.rows >= kFewestRows && IsRescaled(commit, subject)) {
      deviations.push_back({subject, {measure.value > 1, 1, 1}});
    }
    const bool is_bound = metric == Metric::kMin || metric == Metric::kMax;
    const bool is_flaw = metric >= Metric::kRepeatShare && metric <= Metric::kNewValueShare &&
                         (measure.rows >= kFewestRows || metric == Metric::kInfiniteShare);
    if (!is_bound && !is_flaw) continue;
    // Where rows always arrive with the same value, it is for updates to give them the others.
    if (metric == Metric::kNewValueShare && ValuesInUse(main->second.series, subject.column) < 2) continue;
    Subject counterpart = subject;
    if (subject.part == Part::kUpdated) counterpart.part = Part::kInserted;
    const auto series = main->second.series.find(counterpart);
    if (series == main->second.series.end()) continue;
    const Baseline earlier = NotSetAside(series->second);
    if (earlier.size() < kFewestEarlier) continue;
    const auto deviation = FindDeviation(metric, Observe(commit, measure), earlier);
    if (!deviation || !IsAllowed(measure, *deviation) || deviation->is_high == (metric == Metric::kMin))
      continue;
    // Old rows have old ids and times.
    if ((deviation->was_rising || measure.is_time()) && !deviation->is_high) continue;
    deviations.emplace_back(subject, *deviation);
  }
  return deviations;
}

/// A commit with few of its kind is still news if it touches far more of the table than any before it.
std::optional<Finding> CommitJudge::JudgeReach(const Profile& commit) {
  constexpr double kLeastShare = 0.05;
  constexpr double kFewestRows = 20;
  const auto count = [&](Metric metric) {
    const auto found = commit.measures.find({metric});
    return found != commit.measures.end() ? found->second.value : 0;
  };
  const double updated = count(Metric::kRowsUpdated);
  const double touched = updated + count(Metric::kRowsDeleted);
  if (commit.table_rows.value_or(0) <= 0) return std::nullopt;
  const double share = std::min(touched / static_cast<double>(*commit.table_rows), 1.0);
  Reach& reach = reaches_[commit.kind];
  const double widest = reach.widest;
  const bool is_first = widest == 0;
  const bool is_rare = kinds_[commit.kind].commits < kFewestEarlier && data_commits_ >= kFewestForHabits;
  const bool is_wide = share >= kLeastShare && touched >= kFewestRows && share >= 3 * widest;
  // As with any count, two that were reported make a habit, and one does not.
  if (!is_rare || !is_wide || reach.reported++ >= 2) {
    reach.widest = std::max(widest, share);
    return std::nullopt;
  }
  const std::string usual = is_first ? "none" : "at most " + ShareText(widest);
  return Finding{"",
                 Format("{} rows were {}, {} of the table; {}", NumberText(touched),
                        updated * 2 > touched ? "updated" : "removed", ShareText(share),
                        is_first ? Format("no {} is usual here", commit.kind)
                                 : Format("an earlier {} touched {}", commit.kind, usual)),
                 NumberText(touched), usual};
}

void CommitJudge::JudgeDefinition(const Profile& commit, std::vector<Finding>& findings) {
  constexpr std::size_t kSetUpCommits = 3;
  if (commit.before == commit.after || DefinitionChanges(*commit.before, *commit.after).empty()) return;
  const DefinitionPtr older = std::exchange(before_last_change_, nullptr);
  const bool goes_back = older && DefinitionChanges(*older, *commit.after).empty();
  if (goes_back || commit.is_undo || data_commits_ < kSetUpCommits) return;
  before_last_change_ = commit.before;
  for (const ColumnDifference& change : ColumnDifferences(*commit.before, *commit.after)) {
    if (change.is_incidental) continue;
    findings.push_back({change.column, change.phrase, "a change of the schema", "no change"});
  }
  for (const std::string& phrase : SettingChanges(*commit.before, *commit.after)) {
    // A property that keeps changing, such as a job's watermark, is a habit.
    const std::string setting = phrase.starts_with("property ") ? Split(phrase, ' ')[1] : phrase;
    if (setting.starts_with("upriver.") || setting_changes_[setting]++ >= 2) continue;
    findings.push_back({"", phrase, "a change of the settings", "no change"});
  }
}

std::optional<Finding> CommitJudge::JudgeWriter(const Profile& commit) const {
  const bool has_regulars = data_commits_ >= kFewestForHabits && writers_.size() * 4 <= data_commits_;
  if (welcomes_writers_ || !has_regulars || writers_.contains(commit.writer)) return std::nullopt;
  constexpr std::size_t kMostNamed = 3;
  const std::string usual = writers_.size() > kMostNamed ? Format("{} others", writers_.size())
                                                         : Join({writers_.begin(), writers_.end()}, " or ");
  return Finding{"", Format("it was written by {}, a new writer; usually by {}", commit.writer, usual),
                 commit.writer, usual};
}

void CommitJudge::NoteIfEarly(const Profile& commit, const Subject& subject, const Deviation& deviation) {
  const Series& series = kinds_.at(commit.kind).series.at(subject);
  if (KnowsWeekday(series.back(), NotSetAside(series))) return;
  const Finding finding = Describe(subject, commit.measures.at(subject), deviation, zone_);
  early_counts_.push_back({{commit.version, finding.sentence}, series.back(), &series});
}

void CommitJudge::Reconsider(double until_day) {
  for (; !early_counts_.empty() && early_counts_[0].count.day <= until_day; early_counts_.pop_front()) {
    const EarlyCount& early = early_counts_[0];
    if (IsUsualInHindsight(early.count, NotSetAside(*early.series))) withdrawn_.insert(early.finding);
  }
}

std::set<FindingId> CommitJudge::Withdrawn() {
  Reconsider(std::numeric_limits<double>::infinity());
  return withdrawn_;
}

Verdict CommitJudge::Judge(const Profile& commit) {
  constexpr double kRepairWithin = 30;
  ++commits_;
  Verdict verdict;
  JudgeDefinition(commit, verdict.findings);
  const bool follows_finding = last_finding_ && commits_ - *last_finding_ <= kRepairWithin;
  const bool is_repair = commit.is_undo && (follows_finding || commit.kind == "REVERT");
  // The load that first fills a table is like no other.
  const bool is_first_load = data_commits_ == 0 && commit.table_rows == 0;
  if (!commit.kind.empty() && !is_repair && !is_first_load) {
    if (const auto added = commit.measures.find({Metric::kRowsInserted}); added != commit.measures.end()) {
      rows_so_far_ += added->second.value;
    }
    Kind& kind = kinds_[commit.kind];
    verdict.lacks_history = kind.commits < kFewestEarlier;
    Deviations deviations = verdict.lacks_history ? JudgeAgainstOtherKinds(commit) : Deviations();
    std::set<Subject> reported;
    auto reach = JudgeReach(commit);
    if (reach && !MayRepair(commit, kind, {Metric::kRowsDeleted})) {
      verdict.findings.push_back(std::move(*reach));
      reported.insert({Metric::kRowsDeleted});
    }
    for (const auto& [subject, measure] : commit.measures) {
      const auto deviation = Learn(subject, Observe(commit, measure), kind.series[subject]);
      if (deviation && IsAllowed(measure, *deviation)) deviations.emplace_back(subject, *deviation);
    }
    std::erase_if(deviations, [&](const auto& entry) { return MayRepair(commit, kind, entry.first); });
    for (const auto& [subject, deviation] : deviations) {
      reported.insert(subject);
      if (IsCount(subject.metric)) NoteIfEarly(commit, subject, deviation);
    }
    if (!verdict.findings.empty()) reported.insert({Metric::kRowsChanged});
    std::ranges::move(Condense(commit, std::move(deviations), zone_), std::back_inserter(verdict.findings));
    if (auto writer = JudgeWriter(commit)) verdict.findings.push_back(std::move(*writer));
    ++kind.commits;
    last_reported_ = kind.last_reported = reported;
  }
  if (!commit.kind.empty()) {
    ++data_commits_;
    writers_.insert(commit.writer);
    days_.push_back(LocalDay(commit.time, zone_));
    Reconsider(days_.back() - kHindsightDays);
    if (days_.size() > kKeptCounts) days_.pop_front();
  }
  if (!verdict.findings.empty()) last_finding_ = commits_;
  return verdict;
}

std::optional<Finding> CommitJudge::JudgeSilence(Time now) const {
  constexpr double kHour = 1.0 / 24;
  constexpr double kLongWeekend = 3;
  if (days_.size() < kFewestForHabits) return std::nullopt;
  // Commits made in one burst show no rhythm.
  const double span = days_.back() - days_.front();
  if (span < 6 * kHour) return std::nullopt;
  std::vector<double> pauses;
  for (std::size_t i = 1; i < days_.size(); ++i) pauses.push_back(days_[i] - days_[i - 1]);
  std::ranges::sort(pauses);
  // The longest pause may have been an outage, unless it is the one weekend so far.
  const double longest = pauses[pauses.size() - (span < 14 ? 1 : 2)];
  const double today = LocalDay(now, zone_);
  const double silence = today - days_.back();
  const bool may_be_first_weekend = span < 7 && silence < kLongWeekend &&
                                    (IsSaturdayOrSunday(today) || IsSaturdayOrSunday(today - 12 * kHour));
  if (silence <= 2 * longest + kHour || may_be_first_weekend) return std::nullopt;
  const std::string usual = "at most " + PauseText(longest);
  return Finding{"",
                 Format("no commit has changed rows for {} since this one; a pause usually lasts {}",
                        PauseText(silence), usual),
                 PauseText(silence), usual};
}

}  // namespace upriver::anomaly
