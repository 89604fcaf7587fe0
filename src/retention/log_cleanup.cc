#include "retention/log_cleanup.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "protocol/features.h"
#include "retention/deleters.h"
#include "retention/expiry.h"
#include "table/side_files.h"
#include "table/tags.h"
#include "table/timeline.h"

namespace upriver {
namespace {

class LogCleaner {
 public:
  explicit LogCleaner(const TableState& latest)
      : latest_(latest),
        log_(latest.log()),
        now_(log_.context().now()),
        retention_(RequireRetention(latest, kLogRetention)) {}

  std::int64_t Run() {
    const auto creation = log_.store().Stat(log_.CommitLocation(0));
    if (creation && !HasExpired(creation->modified)) return 0;
    listing_ = log_.List(ListDetail::kTimes);
    // File times alone rule out most runs, and cost no request.
    if (Starts(LastExpired(false), {}).empty()) return 0;
    const std::vector<Version> pinned = PinnedVersions(log_);
    if (Starts(LastExpired(false), pinned).empty()) return 0;
    for (const Checkpoint* start : Starts(LastExpired(true), pinned)) {
      if (IsSound(*start)) return CutAt(start->version);
    }
    return 0;
  }

 private:
  bool HasExpired(Time time) const { return CommitExpiry(time, retention_) <= now_; }

  /// The version that was current at the cutoff: the last of the unbroken run of expired commits.
  Version LastExpired(bool read_commits) const {
    const auto& commits = listing_.commits;
    auto end =
        std::ranges::find_if(commits, [&](const LogFile& c) { return !HasExpired(c.object.modified); });
    if (read_commits) {
      std::vector<char> expired(end - commits.begin());
      ParallelFor(expired.size(), log_.io_threads(), [&](std::size_t i) {
        std::optional<CommitInfo> info;
        try {
          info = WithoutImplausibleTime(log_.ReadCommitInfo(commits[i].version), commits[i], now_);
        } catch (const Error& error) {
          if (!IsUnreadable(error)) throw;
        }
        expired[i] = static_cast<char>(HasExpired(LatestClaim(commits[i], info)));
      });
      end = commits.begin() + (std::ranges::find(expired, 0) - expired.begin());
    }
    return end == commits.begin() ? -1 : (end - 1)->version;
  }

  /// The checkpoints at which the log could start, newest first, if anything lies before them.
  std::vector<const Checkpoint*> Starts(Version last_expired, const std::vector<Version>& pinned) const {
    std::vector<const Checkpoint*> starts;
    for (const Checkpoint& checkpoint : listing_.checkpoints | std::views::reverse) {
      if (checkpoint.version <= last_expired && MayStartLogAt(checkpoint.version, latest_, pinned) &&
          checkpoint.version > std::min(listing_.commits[0].version, listing_.checkpoints[0].version)) {
        starts.push_back(&checkpoint);
      }
    }
    return starts;
  }

  /// It is about to become the only record of its version, so all of it is read.
  bool IsSound(const Checkpoint& checkpoint) const {
    try {
      const CheckpointReader reader(log_, checkpoint);
      const Actions actions = reader.ReadActions({"protocol", "metaData", "txn", "domainMetadata"});
      if (!actions.protocol || !actions.metadata) throw Error(ErrorCode::kCorrupt, "it lacks its metadata");
      for (const FileAction action : {FileAction::kAdd, FileAction::kRemove}) {
        reader.ReadFiles(action, FileDetail::kEverything, latest_.definition());
      }
      return true;
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      log_.context().Warn(Format("log cleanup keeps the commits before the damaged checkpoint {}: {}",
                                 log_.Locate(checkpoint.parts[0].name), error.what()));
      return false;
    }
  }

  std::int64_t CutAt(Version start) {
    for (const UnfinishedCleanup& other : UnfinishedCleanups(log_)) {
      if (other.lapsed) DeleteSideFile(log_, other.marker);
    }
    const std::string marker = AnnounceCleanup(log_, start);
    std::int64_t deleted = 0;
    try {
      const StatePtr fresh = TableState::Load(log_);
      if (RequireRetention(*fresh, kLogRetention) <= retention_ &&
          MayStartLogAt(start, *fresh, PinnedVersions(log_))) {
        const auto stands = [&] {
          return log_.store().Stat(SideFileLocation(log_.root(), marker)).has_value();
        };
        DeleteAsAnnounced(log_, CommitsBefore(start), now_, stands, deleted);
        DeleteAsAnnounced(log_, CheckpointsBefore(start), now_, stands, deleted);
        DeleteAsAnnounced(log_, UnusedSidecars(), now_, stands, deleted);
      }
    } catch (const Error&) {
      DeleteSideFile(log_, marker);
      throw;
    }
    DeleteSideFile(log_, marker);
    return deleted;
  }

  std::vector<std::string> CommitsBefore(Version start) const {
    std::vector<std::string> locations;
    for (const auto* files : {&listing_.commits, &listing_.others, &listing_.compactions}) {
      for (const LogFile& file : *files) {
        // A compaction may be all that is left of later commits, so it goes only with its last.
        if (file.last_version < start) locations.push_back(log_.Locate(file.object.name));
      }
    }
    return locations;
  }

  std::vector<std::string> CheckpointsBefore(Version start) const {
    std::vector<std::string> locations;
    for (const Checkpoint& checkpoint : listing_.checkpoints) {
      if (checkpoint.version >= start) break;
      for (const ObjectInfo& part : checkpoint.parts) locations.push_back(log_.Locate(part.name));
    }
    return locations;
  }

  std::vector<std::string> UnusedSidecars() const {
    std::set<std::string> unused;
    for (const ObjectInfo& file : log_.store().List(log_.Locate("_sidecars"), {})) {
      if (!file.is_folder && !file.name.starts_with('.') && HasExpired(file.modified)) {
        unused.insert(log_.Locate("_sidecars/" + file.name));
      }
    }
    if (unused.empty()) return {};
    for (const Checkpoint& checkpoint : log_.List(ListDetail::kNames).checkpoints) {
      try {
        for (const std::string& used : CheckpointReader(log_, checkpoint).SidecarLocations())
          unused.erase(used);
      } catch (const Error& error) {
        if (!IsUnreadable(error)) throw;
        return {};
      }
    }
    return {unused.begin(), unused.end()};
  }

  const TableState& latest_;
  const DeltaLog& log_;
  Time now_;
  Duration retention_;
  LogListing listing_;
};

}  // namespace

std::int64_t CleanLog(const TableState& latest) {
  const DeltaLog& log = latest.log();
  log.context().RequireWritable("clean the log");
  RequireWritable(latest.definition().protocol(), log.root());
  if (!IsEnabled(latest.definition().properties(), kEnableLogCleanup, true)) return 0;
  try {
    return LogCleaner(latest).Run();
  } catch (const Error& error) {
    if (!IsUnreadable(error) && error.code() != ErrorCode::kDenied) throw;
    log.context().Warn(Format("the log was not cleaned: {}; {}", error.what(), error.hint()));
    return 0;
  }
}

}  // namespace upriver
