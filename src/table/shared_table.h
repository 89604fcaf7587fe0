#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "log/table_state.h"
#include "table/data_files.h"

namespace upriver {

/// A table that outlives the calls made on it: its commits, its data files, and the snapshots that were last
/// used. It keeps nothing of any caller, and serves many at once.
///
/// Every request for a snapshot lists the log, so the answer is never stale. A snapshot is used again only
/// where the listing shows the very files that it was read from, each in the same revision. One rule thus
/// lets the table advance by reading just its new commits, and notice that it was replaced or that a commit
/// was repaired.
class SharedTable {
 public:
  /// `memory_bytes` bounds what it keeps besides the snapshot that it gave last.
  SharedTable(const StorePtr& store, const std::string& root, std::int64_t memory_bytes);

  const CommitLogPtr& log() const { return log_; }
  const DataFiles& files() const { return files_; }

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

  CommitLogPtr log_;
  DataFiles files_;
  std::int64_t snapshot_bytes_;
  std::atomic<Version> latest_seen_ = -1;

  std::mutex mutex_;
  std::deque<StatePtr> recent_;  ///< The last one used comes first.
};

}  // namespace upriver
