#include "retention/log_cleanup.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "protocol/features.h"
#include "retention/deleters.h"
#include "retention/expiry.h"
#include "retention/guards.h"
#include "table/side_files.h"
#include "table/tags.h"
#include "table/timeline.h"

namespace upriver {
namespace {

class LogCleaner {
 public:
  LogCleaner(const TableHandle& table, const TableState& latest)
      : latest_(latest),
        table_(table),
        now_(table_.context().now()),
        retention_(RequireRetention(latest, kLogRetention)) {}

  /// The checkpoint at which the log may now start, if anything lies before it.
  std::optional<Version> Plan() {
    const auto creation = table_.log().StatCommit(0);
    if (creation && !HasExpired(creation->modified)) return std::nullopt;
    listing_ = table_.log().ListInPlace(ListDetail::kTimes);
    // File times alone rule out most runs, and cost no request.
    if (Starts(LastExpired(false), {}).empty()) return std::nullopt;
    const std::vector<Version> pinned = PinnedVersions(table_);
    if (Starts(LastExpired(false), pinned).empty()) return std::nullopt;
    for (const Checkpoint* start : Starts(LastExpired(true), pinned)) {
      if (IsSound(*start)) return start->version;
    }
    return std::nullopt;
  }

  /// Applies the plan, and gives the number of files deleted.
  std::int64_t CutAt(Version start) {
    for (const UnfinishedCleanup& other : UnfinishedCleanups(table_)) {
      if (other.lapsed) DeleteSideFile(table_, other.marker);
    }
    const std::string marker = AnnounceCleanup(table_, start);
    std::int64_t deleted = 0;
    try {
      const StatePtr fresh = table_.Latest();
      if (RequireRetention(*fresh, kLogRetention) <= retention_ &&
          MayStartLogAt(start, *fresh, PinnedVersions(table_))) {
        const auto stands = [&] {
          return table_.store().Stat(SideFileLocation(table_.root(), marker)).has_value();
        };
        DeleteAsAnnounced(table_, CommitsBefore(start), now_, stands, deleted);
        DeleteAsAnnounced(table_, CheckpointsBefore(start), now_, stands, deleted);
        DeleteAsAnnounced(table_, UnusedSidecars(), now_, stands, deleted);
        DeleteAsAnnounced(table_, StagedBefore(start), now_, stands, deleted);
      }
    } catch (const Error&) {
      DeleteSideFile(table_, marker);
      throw;
    }
    DeleteSideFile(table_, marker);
    return deleted;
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
      ParallelFor(expired.size(), table_.io_threads(), [&](std::size_t i) {
        std::optional<CommitInfo> info;
        try {
          info = WithoutImplausibleTime(table_.log().ReadCommitInfo(commits[i].version), commits[i], now_);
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
      const CheckpointReader reader(table_.shared_log(), checkpoint);
      const Actions actions =
          reader.ReadActions(table_.context(), {"protocol", "metaData", "txn", "domainMetadata"});
      if (!actions.protocol || !actions.metadata) throw Error(ErrorCode::kCorrupt, "it lacks its metadata");
      reader.Adds(table_.context(), FileDetail::kEverything);
      reader.Removes(table_.context());
      return true;
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      table_.context().Warn(Format("log cleanup keeps the commits before the damaged checkpoint {}: {}",
                                   table_.log().Locate(checkpoint.parts[0].name), error.what()));
      return false;
    }
  }

  std::vector<std::string> CommitsBefore(Version start) const {
    std::vector<std::string> locations;
    for (const auto* files : {&listing_.commits, &listing_.others, &listing_.compactions}) {
      for (const LogFile& file : *files) {
        // A compaction may be all that is left of later commits, so it goes only with its last.
        if (file.last_version < start) locations.push_back(table_.log().Locate(file.object.name));
      }
    }
    return locations;
  }

  std::vector<std::string> CheckpointsBefore(Version start) const {
    std::vector<std::string> locations;
    for (const Checkpoint& checkpoint : listing_.checkpoints) {
      if (checkpoint.version >= start) break;
      for (const ObjectInfo& part : checkpoint.parts) locations.push_back(table_.log().Locate(part.name));
    }
    return locations;
  }

  /// The checkpoint before this cleanup had them published, so the catalog no longer names them.
  std::vector<std::string> StagedBefore(Version start) const {
    if (table_.log().catalog() == nullptr) return {};
    const std::string folder = table_.log().Locate(kStagedFolder);
    std::vector<std::string> locations;
    for (const ObjectInfo& file : table_.store().List(folder, {.names_only = true})) {
      if (file.name.ends_with(".json") && file.name < VersionPrefix(start))
        locations.push_back(JoinLocation(folder, file.name));
    }
    return locations;
  }

  std::vector<std::string> UnusedSidecars() const {
    std::set<std::string> unused;
    for (const ObjectInfo& file : table_.store().List(table_.log().Locate("_sidecars"), {})) {
      if (!file.is_folder && !file.name.starts_with('.') && HasExpired(file.modified)) {
        unused.insert(table_.log().Locate("_sidecars/" + file.name));
      }
    }
    if (unused.empty()) return {};
    for (const Checkpoint& checkpoint : table_.log().ListInPlace(ListDetail::kNames).checkpoints) {
      try {
        for (const std::string& used :
             CheckpointReader(table_.shared_log(), checkpoint).SidecarLocations(table_.context()))
          unused.erase(used);
      } catch (const Error& error) {
        if (!IsUnreadable(error)) throw;
        return {};
      }
    }
    return {unused.begin(), unused.end()};
  }

  const TableState& latest_;
  const TableHandle& table_;
  Time now_;
  Duration retention_;
  LogListing listing_;
};

}  // namespace

std::int64_t CleanLog(const TableHandle& table, const TableState& latest) {
  table.context().RequireWritable("clean the log");
  RequireWritable(latest.definition().protocol(), table.root());
  if (!IsEnabled(latest.definition().properties(), kEnableLogCleanup, true)) return 0;
  try {
    if (!IsUpkeepAllowed(table, Upkeep::kCleanLog)) return 0;
    LogCleaner cleaner(table, latest);
    const std::optional<Version> start = cleaner.Plan();
    return start ? cleaner.CutAt(*start) : 0;
  } catch (const Error& error) {
    if (!IsUnreadable(error) && error.code() != ErrorCode::kDenied) throw;
    table.context().Warn(Format("the log was not cleaned: {}; {}", error.what(), error.hint()));
    return 0;
  }
}

}  // namespace upriver
