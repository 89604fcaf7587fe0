#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "log/commit_log.h"

namespace upriver {

/// The files that rebuild one version: at most one checkpoint, then each later commit with none missing.
struct LogSegment {
  Version version = 0;
  std::optional<Checkpoint> checkpoint;
  /// Oldest first. A compaction stands in only for commits that are gone.
  std::vector<LogFile> commits;
};

/// The shortest segment that avoids the `damaged` checkpoints, each named by its first part.
std::optional<LogSegment> FindSegment(const LogListing& listing, Version version,
                                      const std::set<std::string>& damaged = {});

/// Says why a whole listing has no segment for `version`, and which versions it does have.
[[noreturn]] void ThrowNoSegment(const CommitLog& log, const LogListing& listing, Version version);

/// Ends the hint of an error about a file that the version needs, if the bucket still has an old version of
/// it.
std::string UndeleteHint(Store& store, const std::string& location, Version version);

struct VersionRange {
  Version first = 0;
  Version last = 0;
};

/// The versions that the listed files can rebuild, as maximal runs in order.
std::vector<VersionRange> RebuildableRanges(const LogListing& listing);
/// "0 to 4, 7 and 10 to 12".
std::string FormatRanges(const std::vector<VersionRange>& ranges);

}  // namespace upriver
