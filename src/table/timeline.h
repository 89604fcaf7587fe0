#pragma once

#include <map>
#include <optional>
#include <vector>

#include "table/table_handle.h"

namespace upriver {

/// The commit's description, less its `timestamp` if the commit cannot have been made then. Writers have put
/// seconds, microseconds and zero where milliseconds belong, and such a time is no evidence of anything.
std::optional<CommitInfo> WithoutImplausibleTime(std::optional<CommitInfo> info, const LogFile& commit,
                                                 Time now);

/// When each surviving commit happened: the one clock of history, time travel and the change feed.
/// Times rise strictly with versions. It reads a few commits, not all. The recorded clock cannot be searched
/// like that, because a commit that records a late time pushes back all that follow it. So under that clock
/// it reads the commits up to the one that is asked about. Not thread-safe.
class Timeline {
 public:
  /// Throws if there is no table.
  explicit Timeline(TableHandle table);

  /// The listing that it was made from, with sizes and times.
  const LogListing& listing() const { return listing_; }

  /// Reads these commits together, so that later calls need no request.
  void Prefetch(Version first, Version last);
  /// Nothing for a commit that has none, or is damaged, which is warned of.
  const std::optional<CommitInfo>& InfoOf(Version version);

  /// Nothing if the version's commit file is gone.
  std::optional<Time> TimeOf(Version version);
  std::optional<Version> AtOrBefore(Time time);
  std::optional<Version> AtOrAfter(Time time);

 private:
  void FindInCommitTimestamps();
  /// Nothing if the commit records no time, or an implausible one.
  std::optional<Time> RecordedTime(const LogFile& commit);
  bool LooksCopied();
  /// Makes at least the first `count` of `times_` final.
  void Settle(std::size_t count);
  /// For the unsettled commits before `end`, and as many more as their times depend on. Returns where it
  /// ended.
  std::size_t UseRecordedTimes(std::size_t end);
  Time TimeAt(std::size_t index);
  /// How many commits are at or before `time`.
  std::size_t CountUpTo(Time time);
  /// The same, given that the answer lies from `first` to `end`, among the in-commit timestamps.
  std::size_t Bisect(std::size_t first, std::size_t end, Time time);
  void Fetch(const std::vector<Version>& versions);

  TableHandle table_;
  LogListing listing_;
  std::map<Version, CommitInfoPtr> infos_;
  /// The times of the first commits: all of them, or those from before in-commit timestamps.
  std::vector<Time> times_;
  /// How many of those are final. The others are still their files' times.
  std::size_t settled_ = 0;
  bool is_recorded_ = false;
};

}  // namespace upriver
