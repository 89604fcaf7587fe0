#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "log/commit_log.h"
#include "log/file_list.h"
#include "log/replay.h"

namespace upriver {

/// What the commits after a checkpoint add up to, by the rule of log/replay.h. Only their keys are
/// remembered, never the checkpoint's, so memory follows the length of this tail. Copies share the files.
class LogTail {
 public:
  /// This tail followed by more commits, which are given oldest first and read in parallel.
  LogTail Extended(const Context& context, const CommitLog& log, std::span<const LogFile> commits) const;
  /// The files of a checkpoint on which the commits are silent, followed by `own`.
  FileList Over(const FileList& checkpoint, const FileList& own, int threads) const;

  std::optional<Protocol> protocol;
  std::optional<Metadata> metadata;
  std::map<std::string, AppTransaction> transactions;
  std::map<std::string, Domain> domains;  ///< Removed ones too.
  FileList adds;
  FileList removes;

 private:
  /// The adds and removes of consecutive lines, whether they stand or not.
  struct Chunk {
    FileColumns files;
    std::vector<FileAction> kinds;
  };
  /// Consecutive commits, as one thread parsed them.
  struct Run {
    std::vector<Actions> other_actions;
    std::vector<std::shared_ptr<const Chunk>> chunks;
  };

  static Run ReadRun(const CommitLog& log, std::span<const LogFile> commits);
  void FindStandingFiles();

  std::vector<std::shared_ptr<const Chunk>> chunks_;
  /// It borrows keys from `chunks_`. Null while there is no file action.
  std::shared_ptr<const StandingActions> standing_;
};

}  // namespace upriver
