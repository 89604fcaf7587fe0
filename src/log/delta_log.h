#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/context.h"
#include "protocol/actions.h"
#include "storage/store.h"

namespace upriver {

struct LogFile {
  Version version = 0;
  Version last_version = 0;  ///< Differs from `version` only for a compaction.
  ObjectInfo object;         ///< Its name is relative to `_delta_log`.
};

/// A checkpoint with all of its parts.
struct Checkpoint {
  Version version = 0;
  std::vector<ObjectInfo> parts;
};

/// What `_delta_log` held at one moment, each kind in order of version.
struct LogListing {
  std::vector<LogFile> commits;
  std::vector<Checkpoint> checkpoints;
  std::vector<LogFile> compactions;
  /// Checksum files, and the parts of incomplete checkpoints.
  std::vector<LogFile> others;

  bool empty() const { return commits.empty() && checkpoints.empty() && compactions.empty(); }
  /// Not for an empty listing.
  Version latest() const;
  const LogFile* FindCommit(Version version) const;
};

enum class ListDetail { kNames, kTimes };

/// Where a table is, and how to read the files of its log. It caches nothing. Cheap to copy.
class DeltaLog {
 public:
  DeltaLog(ContextPtr context, StorePtr store, std::string root);

  const Context& context() const { return *context_; }
  const ContextPtr& shared_context() const { return context_; }
  Store& store() const { return *store_; }
  const StorePtr& shared_store() const { return store_; }
  const std::string& root() const { return root_; }
  int io_threads() const { return IoThreads(*context_, root_); }

  /// The location of `_delta_log/name`.
  std::string Locate(std::string_view name) const;
  std::string CommitLocation(Version version) const;

  /// The files of version `from` and later. Sizes and times are sure only with kTimes.
  LogListing List(ListDetail detail, Version from = 0) const;
  /// The whole listing, or the error that says this is not a table.
  LogListing ListTable(ListDetail detail) const;
  bool Exists() const { return !List(ListDetail::kNames).empty(); }
  /// What `_last_checkpoint` claims, which may be stale or false.
  std::optional<Version> CheckpointHint() const;

  /// The text of a log file. Throws kVersionUnavailable if it is gone.
  std::string ReadText(std::string_view name) const;
  Actions ReadCommit(Version version) const;
  std::optional<CommitInfo> ReadCommitInfo(Version version) const;

 private:
  ContextPtr context_;
  StorePtr store_;
  std::string root_;
};

/// The twenty digits that start the name of each of a version's files.
std::string VersionPrefix(Version version);

}  // namespace upriver
