#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "table/problem.h"
#include "table/table_handle.h"
#include "table/tags.h"
#include "upriver/keep_options.h"

// The first part of a repair: files come back from the table's archive or from the bucket's old object
// versions, before anything is given up for lost.

namespace upriver {

struct FromArchive {
  std::string location;
  std::string sha256;
  std::optional<Time> commit_time = {};
};

struct Recovery {
  Problem problem;  ///< Its location is where the file goes. A file that is there is first copied aside.
  std::variant<FromArchive, DeletedFile, Tag> source;  ///< A tag is an archive's.

  std::string Action() const;
};

struct RecoveryPlan {
  std::vector<Recovery> files;
  /// Newest first, so that a table that is half back never passes for a whole one.
  std::vector<Recovery> log_files;
  /// The version that was asked for, if its log is in place or will be.
  std::optional<Version> asked;
  bool is_asked_only_archived = false;
  /// Set if the end of the log comes from an archive, which may not have had the table's last commits.
  std::optional<Version> archive_ends_at;
  /// What shows that it did not have them, if anything does.
  std::optional<Problem> later_files;
  std::vector<std::string> warnings;

  bool empty() const { return files.empty() && log_files.empty(); }
};

/// Writes nothing. `table` reaches no further than its own folder. While a commit is damaged, the files of
/// the versions after it are unknown, and wait for the next plan.
RecoveryPlan PlanRecovery(const TableHandle& table, const RepairOptions& options);
void Apply(const TableHandle& table, const RecoveryPlan& plan);

}  // namespace upriver
