#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "log/delta_log.h"
#include "log/file_list.h"
#include "log/key_set.h"

namespace upriver {

/// What a run of commits adds up to, each action overriding older ones of the same key.
struct LogTail {
  /// Reads the commits, given oldest first, in parallel.
  static LogTail Replay(const DeltaLog& log, const std::vector<LogFile>& commits);

  /// The files of a checkpoint on which the commits are silent, followed by `own`.
  FileList Over(const FileList& checkpoint, const FileList& own, int threads) const;

  std::optional<Protocol> protocol;
  std::optional<Metadata> metadata;
  std::map<std::string, AppTransaction> transactions;
  std::map<std::string, Domain> domains;  ///< Removed ones too.
  FileList adds;
  FileList removes;
  /// The key of every file action. It borrows from the columns of `adds` and `removes`.
  std::unique_ptr<KeySet> decided;
};

}  // namespace upriver
