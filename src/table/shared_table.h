#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "log/table_state.h"
#include "table/data_files.h"

namespace upriver {

/// How far a table looks for files that it has lost.
enum class Reach {
  kInPlace,       ///< Nowhere, so it is as other engines see it.
  kArchive,       ///< In its archives, for versions up to its own latest.
  kWholeArchive,  ///< There too for the commits that its log has lost at the end, or for all of the log.
};

/// A table that outlives the calls made on it: its commits, its data files, and the snapshots that were last
/// used. It keeps nothing of any caller, and serves many at once.
///
/// Every request for a snapshot lists the log, so the answer is never stale. A snapshot is used again only
/// where the listing shows the very files that it was read from, each in the same revision. One rule thus
/// lets the table advance by reading just its new commits, and notice that it was replaced or that a commit
/// was repaired.
class SharedTable {
 public:
  /// `memory_bytes` bounds what it keeps besides the snapshot that it gave last. `named_archive`, unless
  /// empty, is an archive to look in besides those that the table has recorded. `catalog` counts only if it
  /// manages the table at `root`.
  SharedTable(const StorePtr& store, const std::string& root, const ManagingCatalogPtr& catalog,
              std::int64_t memory_bytes, const std::string& named_archive, Reach reach);

  const CommitLogPtr& log() const { return log_; }
  const DataFiles& files() const { return files_; }
  const ArchiveLink& archive() const { return *archive_; }
  Reach reach() const { return reach_; }

  /// The latest version if none is given. Throws unless upriver can read it.
  StatePtr Load(const Context& context, std::optional<Version> version);
  /// From a listing that the caller has made.
  StatePtr Load(const Context& context, const LogListing& listing, Version version);
  /// The latest version that a listing has shown. The table may have moved on since.
  Version latest_seen() const { return latest_seen_; }

 private:
  StatePtr LoadFromHint(const Context& context, std::optional<Version> version);
  StatePtr SnapshotOf(const Context& context, LogSegment segment);
  void FindRevisions(const Context& context, LogSegment& segment) const;
  void Remember(const StatePtr& state);

  Reach reach_;
  std::shared_ptr<const ArchiveLink> archive_;
  CommitLogPtr log_;
  DataFiles files_;
  std::int64_t snapshot_bytes_;
  std::atomic<Version> latest_seen_ = -1;

  std::mutex mutex_;
  std::deque<StatePtr> recent_;  ///< The last one used comes first.
};

}  // namespace upriver
