#include "table/timeline.h"

#include <algorithm>
#include <span>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "log/remote_reader.h"
#include "table/archive_link.h"
#include "table/table_handle.h"

namespace upriver {
namespace {

constexpr std::size_t kSamplesPerEnd = 4;

struct Sample {
  Time file;
  Time recorded;
};

/// Whether consecutive commits got their file times long after they were made. One slow commit is not enough.
bool AreLate(const std::vector<Sample>& samples) {
  const auto late = std::ranges::count_if(
      samples, [](const Sample& s) { return s.file > s.recorded + std::chrono::minutes(1); });
  if (samples.size() < 2) return late > 0;
  // A commit's file exists before a later commit is begun, however soon after them the copy was made.
  const auto overtaken = [&](const Sample& s) { return s.file > samples.back().recorded; };
  return late >= 2 || std::all_of(samples.begin(), samples.end() - 1, overtaken);
}

bool IsPlausibleTime(Time recorded, const LogFile& commit, Time now) {
  using std::chrono::January;
  constexpr Time kBeforeDelta = std::chrono::sys_days(std::chrono::year(2016) / January / 1);
  constexpr Duration kMostSkew = std::chrono::days(1);
  // The file's time alone is no bound, as some archives give every file a time long past.
  return recorded >= kBeforeDelta && recorded <= std::max(commit.object.modified, now) + kMostSkew;
}

/// The commits at which the first `steps` steps of a bisection can look.
void AddMidpoints(std::span<const LogFile> commits, int steps, std::vector<const LogFile*>& midpoints) {
  if (commits.empty() || steps == 0) return;
  const std::size_t middle = commits.size() / 2;
  midpoints.push_back(&commits[middle]);
  AddMidpoints(commits.first(middle), steps - 1, midpoints);
  AddMidpoints(commits.subspan(middle + 1), steps - 1, midpoints);
}

/// Has the log remember commits that may not be needed, so nothing that is wrong with them matters yet.
void ReadAhead(const TableHandle& table, const std::vector<const LogFile*>& commits) {
  ParallelFor(commits.size(), table.io_threads(), [&](std::size_t i) {
    try {
      table.log().ReadCommitInfo(*commits[i]);
    } catch (const Error& error) {
      if (!IsUnreadable(error) && error.code() != ErrorCode::kDenied) throw;
    }
  });
}

}  // namespace

std::optional<CommitInfo> WithoutImplausibleTime(std::optional<CommitInfo> info, const LogFile& commit,
                                                 Time now) {
  if (info && info->timestamp && !IsPlausibleTime(*info->timestamp, commit, now)) info->timestamp.reset();
  return info;
}

Timeline::Timeline(TableHandle table)
    : table_(std::move(table)), listing_(table_.log().ListTable(ListDetail::kTimes)) {
  for (const LogFile& commit : listing_.commits) times_.push_back(commit.object.modified);
  table_.archive().WarnOfFailures(table_.context());
  if (times_.empty()) return;
  if (listing_.ratified > listing_.commits.back().version) {
    table_.context().Warn(
        Format("the catalog has {} at version {}, but its commits after version {} are missing",
               table_.root(), listing_.ratified, listing_.commits.back().version));
  }
  FindInCommitTimestamps();
  const Clock clock = table_.context().options().clock;
  is_recorded_ = clock == Clock::kRecorded;
  if (clock == Clock::kAuto && LooksCopied()) {
    table_.context().Warn(
        Format("the log of {} looks copied, so times are those that its commits record, not those of "
               "its files, which Spark would use (--clock file)",
               table_.root()));
    is_recorded_ = true;
  }
}

void Timeline::FindInCommitTimestamps() {
  // The latest metadata decides whether the table has them. If it does, the newest commit holds one, so a
  // commit without one saves loading the metadata.
  auto newest = listing_.commits.rbegin();
  if (!InfoOf(newest->version) && listing_.commits.size() > 1) ++newest;
  const auto& info = InfoOf(newest->version);
  if (!info || !info->in_commit_timestamp || !FindSegment(listing_, newest->version)) return;
  const StatePtr state = table_.At(listing_, newest->version);
  if (!state->definition().has_in_commit_timestamps()) return;
  const Properties& properties = state->definition().properties();
  const auto since = NumberProperty(properties, kInCommitTimestampsSinceVersion);
  if (since.has_value() != properties.contains(kInCommitTimestampsSinceTime)) {
    throw Error(ErrorCode::kCorrupt,
                Format("{} has only one of {} and {}", table_.root(), kInCommitTimestampsSinceVersion,
                       kInCommitTimestampsSinceTime),
                "name versions by number");
  }
  times_.resize(std::ranges::lower_bound(listing_.commits, since.value_or(0), {}, &LogFile::version) -
                listing_.commits.begin());
}

std::optional<Time> Timeline::RecordedTime(const LogFile& commit) {
  const auto& info = InfoOf(commit.version);
  if (!info || !info->timestamp) return std::nullopt;
  if (IsPlausibleTime(*info->timestamp, commit, table_.context().now())) return info->timestamp;
  if (table_.context().options().clock == Clock::kRecorded) {
    table_.context().Warn(
        Format("some commits of {} record times that cannot be true, which are ignored", table_.root()));
  }
  return std::nullopt;
}

bool Timeline::LooksCopied() {
  const std::size_t count = std::min(kSamplesPerEnd, times_.size());
  const std::array starts = {std::size_t{0}, times_.size() - count};
  std::vector<Version> versions;
  for (const std::size_t start : starts) {
    for (std::size_t i = start; i < start + count; ++i) versions.push_back(listing_.commits[i].version);
  }
  Fetch(versions);
  return std::ranges::any_of(starts, [&](std::size_t start) {
    std::vector<Sample> samples;
    for (std::size_t i = start; i < start + count; ++i) {
      if (const auto recorded = RecordedTime(listing_.commits[i])) samples.push_back({times_[i], *recorded});
    }
    return AreLate(samples);
  });
}

void Timeline::Settle(std::size_t count) {
  if (count <= settled_) return;
  const std::size_t end = is_recorded_ ? UseRecordedTimes(count) : times_.size();
  for (std::size_t i = std::max<std::size_t>(settled_, 1); i < end; ++i)
    times_[i] = std::max(times_[i], times_[i - 1] + Duration(1));
  settled_ = end;
}

std::size_t Timeline::UseRecordedTimes(std::size_t end) {
  // Enough to keep every thread busy, and yet not much more than is needed.
  constexpr std::size_t kLeastStride = 256;
  std::size_t read = settled_;
  do {
    end = std::min(times_.size(), std::max(end, read + std::max(kLeastStride, read / 8)));
    Prefetch(listing_.commits[read].version, listing_.commits[end - 1].version);
    read = end;
  } while (end < times_.size() && !RecordedTime(listing_.commits[end - 1]));
  // A commit with no recorded time keeps its file's, unless that would put it after the next one that has
  // one.
  std::optional<Time> next;
  for (std::size_t i = end; i-- > settled_;) {
    if (const auto recorded = RecordedTime(listing_.commits[i])) {
      times_[i] = *recorded;
      next = recorded;
    } else if (next) {
      times_[i] = std::min(times_[i], *next - Duration(1));
      next = times_[i];
    }
  }
  return end;
}

void Timeline::Fetch(const std::vector<Version>& versions) {
  static const CommitInfoPtr kNone = std::make_shared<const std::optional<CommitInfo>>();
  std::vector<std::pair<Version, CommitInfoPtr>> fetched;
  for (const Version version : versions) {
    if (!infos_.contains(version) && (fetched.empty() || version > fetched.back().first))
      fetched.emplace_back(version, kNone);
  }
  constexpr std::size_t kLocalCommitsPerThread = 64;
  const int threads = IsRemote(table_.root()) || fetched.size() > kLocalCommitsPerThread
                          ? CommitThreads(table_.context(), table_.root())
                          : 1;
  ProgressMeter progress(table_.context(), "reading commits", std::ssize(fetched));
  ParallelFor(fetched.size(), threads, [&](std::size_t i) {
    try {
      if (const LogFile* commit = listing_.FindCommit(fetched[i].first))
        fetched[i].second = table_.log().ReadCommitInfo(*commit);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorrupt && error.code() != ErrorCode::kVersionUnavailable) throw;
      table_.context().Warn(error.what());
    }
    progress.Advance();
  });
  infos_.insert(std::move_iterator(fetched.begin()), std::move_iterator(fetched.end()));
}

void Timeline::Prefetch(Version first, Version last) {
  std::vector<Version> versions;
  auto commit = std::ranges::lower_bound(listing_.commits, first, {}, &LogFile::version);
  bool is_archived = false;
  for (; commit != listing_.commits.end() && commit->version <= last; ++commit) {
    versions.push_back(commit->version);
    is_archived = is_archived || !commit->object.archived_at.empty();
  }
  if (is_archived) table_.archive().NoteUse(table_.context());
  Fetch(versions);
}

const std::optional<CommitInfo>& Timeline::InfoOf(Version version) {
  if (!infos_.contains(version)) Fetch({version});
  return *infos_.at(version);
}

Time Timeline::TimeAt(std::size_t index) {
  if (index < times_.size()) {
    Settle(index + 1);
    return times_[index];
  }
  const LogFile& commit = listing_.commits[index];
  const auto& info = InfoOf(commit.version);
  if (info && info->in_commit_timestamp) return *info->in_commit_timestamp;
  // A damaged last commit, already warned of, must not hide the history before it.
  if (!info && index > 0 && index + 1 == listing_.commits.size()) {
    return std::max(commit.object.modified, TimeAt(index - 1) + Duration(1));
  }
  throw Error(ErrorCode::kCorrupt,
              Format("the table has in-commit timestamps, but {} has none",
                     table_.log().CommitLocation(commit.version)),
              "name versions by number");
}

std::optional<Time> Timeline::TimeOf(Version version) {
  const LogFile* commit = listing_.FindCommit(version);
  return commit != nullptr ? std::optional(TimeAt(commit - listing_.commits.data())) : std::nullopt;
}

std::size_t Timeline::CountUpTo(Time time) {
  // The two clocks need not agree, so the first in-commit timestamp decides which of them is searched.
  const std::size_t split = times_.size();
  if (split < listing_.commits.size() && TimeAt(split) <= time)
    return Bisect(split, listing_.commits.size(), time);
  std::size_t count = 0;
  while (count < split && TimeAt(count) <= time) ++count;
  return count;
}

std::size_t Timeline::Bisect(std::size_t first, std::size_t end, Time time) {
  // On an object store, one round trip fetches every commit that the next few steps may ask for.
  constexpr int kStepsAhead = 4;
  for (int step = 0; first < end; ++step) {
    if (step % kStepsAhead == 0 && IsRemote(table_.root())) {
      std::vector<const LogFile*> commits;
      AddMidpoints(std::span(listing_.commits).subspan(first, end - first), kStepsAhead, commits);
      ReadAhead(table_, commits);
    }
    const std::size_t middle = first + (end - first) / 2;
    if (TimeAt(middle) <= time) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

std::optional<Version> Timeline::AtOrBefore(Time time) {
  const std::size_t count = CountUpTo(time);
  return count > 0 ? std::optional(listing_.commits[count - 1].version) : std::nullopt;
}

std::optional<Version> Timeline::AtOrAfter(Time time) {
  const std::size_t count = CountUpTo(time - Duration(1));
  return count < listing_.commits.size() ? std::optional(listing_.commits[count].version) : std::nullopt;
}

}  // namespace upriver
