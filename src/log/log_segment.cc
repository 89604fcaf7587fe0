#include "log/log_segment.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace upriver {
namespace {

/// Walks back from `version` until a checkpoint or the first commit. On failure, says which commit is
/// missing.
std::optional<LogSegment> WalkBack(const LogListing& listing, Version version,
                                   const std::set<std::string>& damaged, Version& missing) {
  LogSegment segment{version};
  auto checkpoint = listing.checkpoints.rbegin();
  for (Version at = version; at >= 0;) {
    while (checkpoint != listing.checkpoints.rend() &&
           (checkpoint->version > at || damaged.contains(checkpoint->parts[0].name))) {
      ++checkpoint;
    }
    if (checkpoint != listing.checkpoints.rend() && checkpoint->version == at) {
      segment.checkpoint = *checkpoint;
      break;
    }
    const LogFile* file = listing.FindCommit(at);
    if (file == nullptr) {
      const auto compaction = std::ranges::find_if(listing.compactions, [&](const LogFile& candidate) {
        return candidate.version <= at && at <= candidate.last_version && candidate.last_version <= version;
      });
      missing = at;
      if (compaction == listing.compactions.end()) return std::nullopt;
      file = &*compaction;
      while (!segment.commits.empty() && segment.commits.back().last_version <= file->last_version) {
        segment.commits.pop_back();
      }
    }
    segment.commits.push_back(*file);
    at = file->version - 1;
  }
  std::ranges::reverse(segment.commits);
  return segment;
}

}  // namespace

std::optional<LogSegment> FindSegment(const LogListing& listing, Version version,
                                      const std::set<std::string>& damaged) {
  Version missing = 0;
  return version < 0 ? std::nullopt : WalkBack(listing, version, damaged, missing);
}

std::vector<VersionRange> RebuildableRanges(const LogListing& listing) {
  // Each step makes `last` rebuildable, given that `first - 1` is, or outright if `first` is zero.
  std::vector<VersionRange> steps;
  for (const LogFile& file : listing.commits) steps.push_back({file.version, file.version});
  for (const LogFile& file : listing.compactions) steps.push_back({file.version, file.last_version});
  for (const Checkpoint& checkpoint : listing.checkpoints) steps.push_back({0, checkpoint.version});
  std::ranges::stable_sort(steps, {}, &VersionRange::last);
  std::vector<VersionRange> ranges;
  for (const VersionRange& step : steps) {
    const auto holds_base = [&](const VersionRange& range) {
      return range.first < step.first && step.first - 1 <= range.last;
    };
    if (step.first != 0 && std::ranges::none_of(ranges | std::views::reverse, holds_base)) continue;
    if (ranges.empty() || ranges.back().last < step.last - 1) ranges.push_back({step.last, step.last});
    ranges.back().last = step.last;
  }
  return ranges;
}

std::string FormatRanges(const std::vector<VersionRange>& ranges) {
  std::string out;
  for (const VersionRange& range : ranges) {
    if (!out.empty()) out += &range == &ranges.back() ? " and " : ", ";
    out +=
        range.first == range.last ? std::to_string(range.first) : Format("{} to {}", range.first, range.last);
  }
  return out;
}

std::string UndeleteHint(Store& store, const std::string& location, Version version) {
  try {
    if (!IsRemote(location) || store.ListDeleted(location).empty()) return "";
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return "";
  }
  return Format("; the bucket keeps old object versions, so `upriver repair --at {}` may bring it back",
                version);
}

void ThrowNoSegment(const CommitLog& log, const LogListing& listing, Version version) {
  const auto ranges = RebuildableRanges(listing);
  const std::string hint = ranges.empty() ? "no version can be rebuilt; put back the log from a backup"
                                          : Format("the log can rebuild versions {}", FormatRanges(ranges));
  if (version < 0 || version > listing.latest()) {
    throw Error(ErrorCode::kVersionUnavailable,
                Format("{} has no version {}: the latest is {}", log.root(), version, listing.latest()),
                hint);
  }
  if (listing.is_archive) {
    throw Error(ErrorCode::kVersionUnavailable,
                Format("the archive {} does not hold version {}", log.root(), version), hint);
  }
  if (!ranges.empty() && version < ranges[0].first) {
    throw Error(
        ErrorCode::kVersionUnavailable,
        Format("cannot read version {} of {}: the log files that it needs are gone, as after log cleanup",
               version, log.root()),
        hint + UndeleteHint(log.store(), log.CommitLocation(version), version));
  }
  Version missing = version;
  WalkBack(listing, version, {}, missing);
  throw Error(
      ErrorCode::kCorrupt,
      Format("cannot read version {} of {}: the log has a gap, as the commit of version {} is missing ({})",
             version, log.root(), missing, log.CommitLocation(missing)),
      hint + UndeleteHint(log.store(), log.CommitLocation(missing), version));
}

}  // namespace upriver
