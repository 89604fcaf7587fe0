#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "log/checkpoint_reader.h"
#include "log/log_segment.h"
#include "log/log_tail.h"
#include "protocol/predicate.h"
#include "protocol/table_definition.h"

namespace upriver {

class TableState;
using StatePtr = std::shared_ptr<const TableState>;

/// A snapshot: one version of a table. It keeps nothing of its callers, so any number of them can share it,
/// on any thread. Making one reads the commits after the checkpoint, and from the checkpoint no more than the
/// protocol and metadata; the files wait until they are asked for. A checkpoint that is found damaged, then
/// or later, is replaced by older log files with a warning.
class TableState {
 public:
  /// Throws unless upriver can read the version. What `other` has read of the segment is not read again.
  TableState(const Context& context, CommitLogPtr log, LogSegment segment, const TableState* other = nullptr);

  const std::string& root() const { return log_->root(); }
  Version version() const { return version_; }
  const TableDefinition& definition() const { return *definition_; }
  const DefinitionPtr& shared_definition() const { return definition_; }
  LogSegment segment() const { return replay()->segment; }

  FileList Files(const Context& context, FileDetail detail) const;
  /// Those that may hold a row matching the predicate.
  FileList Files(const Context& context, FileDetail detail, const Predicate& predicate) const;
  /// The removes that the log still remembers. A checkpoint forgets old ones.
  FileList Tombstones(const Context& context) const;
  std::map<std::string, AppTransaction> Transactions(const Context& context) const;
  /// The live domains: name to configuration.
  Properties Domains(const Context& context) const;

  /// How many of the segment's first files it has read, each in the same revision. A checkpoint counts as
  /// one.
  std::size_t FilesReadOf(const LogSegment& segment) const;
  /// Roughly what it holds, some of which other snapshots may share.
  std::int64_t MemoryBytes() const;

 private:
  /// One way to rebuild the version.
  struct Replay {
    LogSegment segment;
    std::shared_ptr<const CheckpointReader> checkpoint;
    LogTail tail;
    std::set<std::string> damaged;  ///< The checkpoints that it avoids.
  };
  using ReplayPtr = std::shared_ptr<const Replay>;
  struct KnownFiles {
    FileDetail detail;
    FileList files;
    std::optional<std::string> warning;  ///< For every caller that asks for them.
  };

  ReplayPtr replay() const;
  ReplayPtr MakeReplay(const Context& context, LogSegment segment, const Replay* other,
                       std::set<std::string> damaged) const;
  ReplayPtr Avoiding(const Context& context, const Replay& broken, const Error& damage) const;
  /// Calls `read(replay)` until it meets no damaged checkpoint.
  template <typename Read>
  auto WithSoundCheckpoint(const Context& context, const Read& read) const;

  CommitLogPtr log_;
  Version version_;
  DefinitionPtr definition_;

  mutable std::mutex mutex_;  ///< Never held while reading, so no caller waits on another.
  mutable ReplayPtr replay_;
  mutable std::shared_ptr<const KnownFiles> files_;
};

}  // namespace upriver
