#pragma once

#include <vector>

#include <atomic>
#include <map>
#include <mutex>
#include "log/commit_log.h"
#include "log/file_list.h"
#include "parquet/parquet_file.h"
#include "protocol/table_definition.h"

namespace upriver {

/// How much of each file to read from a checkpoint. Each level includes those before it.
enum class FileDetail {
  kIdentity,    ///< Path, size, partition values and deletion vector: enough to read it.
  kStatistics,  ///< Enough to skip it.
  kEverything,  ///< Enough to write it into another commit.
};

/// The columns of a checkpoint that hold its actions other than files.
const Type& CheckpointActionsType();

/// Reads a checkpoint of any kind: classic, multi-part, or V2 in JSON or Parquet with its sidecars.
/// It opens nothing until it is asked, and keeps what it has read for the snapshots that share it.
/// Thread-safe.
class CheckpointReader {
 public:
  CheckpointReader(CommitLogPtr log, Checkpoint checkpoint)
      : log_(std::move(log)), checkpoint_(std::move(checkpoint)) {}

  /// Only the named kinds of action, such as "protocol" and "txn", are sure to be filled in.
  Actions ReadActions(const Context& context, const std::vector<std::string>& kinds) const;
  FileList Adds(const Context& context, FileDetail detail) const;
  FileList Removes(const Context& context) const;
  std::vector<std::string> SidecarLocations(const Context& context) const;
  std::int64_t MemoryBytes() const { return memory_bytes_; }

 private:
  struct Content {
    std::vector<ParquetFile> parts;
    Actions json;  ///< Of a JSON checkpoint, which has no parts.
  };

  const Content& Open(const Context& context) const;
  FileList ReadFiles(const Context& context, FileAction action, FileDetail detail) const;

  CommitLogPtr log_;
  Checkpoint checkpoint_;

  // Each lock is held while reading what it guards, so that two callers do not both read it.
  mutable std::timed_mutex content_mutex_;
  mutable std::optional<Content> content_;
  mutable std::timed_mutex actions_mutex_;
  mutable std::map<std::vector<std::string>, Actions> actions_;
  mutable std::timed_mutex adds_mutex_;
  mutable std::optional<std::pair<FileDetail, FileList>> adds_;
  mutable std::atomic<std::int64_t> memory_bytes_ = 0;
};

}  // namespace upriver
