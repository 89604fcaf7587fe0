#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "log/commit_cache.h"
#include "log/log_listing.h"
#include "protocol/actions.h"

namespace upriver {

/// The file in `_delta_log` that points at a recent checkpoint.
inline const std::string kPointerName = "_last_checkpoint";

enum class ListDetail { kNames, kTimes };
enum class CommitOutcome { kLanded, kLost };
/// Whether commits that come from an object store are also kept on local disk, for later processes.
enum class DiskCaching { kOff, kOn };

class ManagingCatalog;
class RemoteReader;
class TableDefinition;

using ManagingCatalogPtr = std::shared_ptr<const ManagingCatalog>;

/// A commit that asks for a version. All but its text is for a catalog, which records some of what it says.
struct NewCommit {
  Version version = 0;
  std::string_view text;  ///< Unique to the caller.
  const Actions& actions;
  std::optional<Time> in_commit_timestamp;
  const TableDefinition* before = nullptr;  ///< Null if the commit creates the table.
};

/// Where a table's commits are kept, and who decides which commit gets a version. Nothing else knows the name
/// of a commit's file. Thread-safe, and the same for every caller.
class CommitLog {
 public:
  virtual ~CommitLog();

  /// The files of version `from` and later, with those that only the table's archive still has. Sizes, times
  /// and revisions are sure only with kTimes.
  virtual LogListing List(ListDetail detail, Version from = 0) const = 0;
  /// The same without the archive: what other engines see, and what can be deleted.
  virtual LogListing ListInPlace(ListDetail detail, Version from = 0) const { return List(detail, from); }
  /// For messages.
  virtual std::string CommitLocation(Version version) const = 0;
  /// These two ask anew each time, and give nothing if there is no such commit. Only the second looks in the
  /// archive.
  virtual std::optional<ObjectInfo> StatCommit(Version version) const = 0;
  virtual std::optional<std::string> FetchCommit(Version version) const = 0;
  /// Makes this the commit of its version unless there is one. Throws kCommitUnknown if it cannot tell which
  /// happened.
  virtual CommitOutcome Commit(const NewCommit& commit) const = 0;
  /// Null unless a catalog decides the commits.
  virtual const ManagingCatalog* catalog() const { return nullptr; }
  /// Gives every commit that only the catalog knows of its usual name in `_delta_log`.
  virtual void Publish() const {}

  /// Throws kUnsupported unless a version with this protocol can be read from this log.
  void RequireReadable(const Protocol& protocol) const;

  const std::string& root() const { return root_; }
  Store& store() const { return *store_; }
  /// The location of `_delta_log/name`.
  std::string Locate(std::string_view name) const;
  std::string LocateListed(const ObjectInfo& listed) const {
    return listed.archived_at.empty() ? Locate(listed.name) : listed.archived_at;
  }

  /// The whole listing, or the error that says this is not a table.
  LogListing ListTable(ListDetail detail) const;
  bool Exists() const { return !List(ListDetail::kNames).empty(); }
  /// What `_last_checkpoint` claims, which may be stale or false.
  std::optional<Version> CheckpointHint() const;

  // These throw kVersionUnavailable if the file is gone. A file from a listing is fetched only once while its
  // revision stays the same and the cache has room.
  std::string ReadText(const ObjectInfo& listed) const;
  Actions ReadCommit(const LogFile& listed) const;
  CommitInfoPtr ReadCommitInfo(const LogFile& listed) const;
  Actions ReadCommit(Version version) const;
  std::optional<CommitInfo> ReadCommitInfo(Version version) const;
  /// How often a file turned out to have been replaced since it was listed. What was read while this grew
  /// must not be remembered under the listing's revisions.
  std::int64_t surprises() const { return surprises_; }

 protected:
  CommitLog(StorePtr store, std::string root, std::int64_t cache_bytes, DiskCaching disk);

  /// What `_delta_log` holds.
  LogListing ListFolder(ListDetail detail, Version from) const;
  /// For a log that has another do its listing.
  void NoteListing() const;

 private:
  StorePtr store_;
  std::string root_;
  mutable CommitCache cache_;
  std::unique_ptr<RemoteReader> remote_;  ///< Null for a local table.
  mutable std::atomic<std::int64_t> surprises_ = 0;
};

using CommitLogPtr = std::shared_ptr<const CommitLog>;

/// The log of a table that is reached by its path: whoever creates a version's file first has that version.
CommitLogPtr MakeFileCommitLog(StorePtr store, std::string root, std::int64_t cache_bytes);

}  // namespace upriver
