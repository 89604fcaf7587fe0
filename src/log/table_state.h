#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "log/checkpoint_reader.h"
#include "log/log_segment.h"
#include "log/log_tail.h"
#include "protocol/predicate.h"
#include "protocol/table_definition.h"

namespace upriver {

class TableState;
using StatePtr = std::shared_ptr<const TableState>;

/// One version of a table. Logically immutable, and thread-safe. Opening it reads the commits after the
/// checkpoint, and from the checkpoint no more than the protocol and metadata; the files wait until asked
/// for. A checkpoint found damaged, then or later, is replaced by older log files with a warning.
class TableState {
 public:
  /// The latest version if none is given. Throws unless upriver can read it.
  static StatePtr Load(const DeltaLog& log, std::optional<Version> version = {});
  /// From a listing already made.
  static StatePtr Load(const DeltaLog& log, const LogListing& listing, Version version);
  /// The latest version, or null where there is no table.
  static StatePtr LoadIfExists(const DeltaLog& log);

  TableState(DeltaLog log, LogSegment segment, bool is_latest);

  const DeltaLog& log() const { return log_; }
  Version version() const { return version_; }
  /// Whether it was the latest when it was opened.
  bool is_latest() const { return is_latest_; }
  const TableDefinition& definition() const { return *definition_; }
  const DefinitionPtr& shared_definition() const { return definition_; }
  LogSegment segment() const;

  FileList Files(FileDetail detail) const;
  /// Those that may hold a row matching the predicate.
  FileList Files(FileDetail detail, const Predicate& predicate) const;
  /// The removes that the log still remembers. A checkpoint forgets old ones.
  FileList Tombstones() const;
  std::map<std::string, AppTransaction> Transactions() const;
  /// The live domains: name to configuration.
  Properties Domains() const;

 private:
  /// Runs `read`, which may use `checkpoint_` and `tail_`, until it meets no damaged checkpoint.
  template <typename Read>
  auto WithSoundCheckpoint(const Read& read) const;
  const CheckpointReader* checkpoint() const;

  DeltaLog log_;
  Version version_;
  bool is_latest_;
  DefinitionPtr definition_;

  mutable std::mutex mutex_;
  mutable LogSegment segment_;
  mutable LogTail tail_;
  mutable std::optional<CheckpointReader> checkpoint_;
  mutable std::set<std::string> damaged_;
  mutable std::optional<std::pair<FileDetail, FileList>> files_;
};

}  // namespace upriver
