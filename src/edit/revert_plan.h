#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "edit/revert_workers.h"
#include "write/staged_commit.h"

namespace upriver {

class RevertWork;

/// What undoing some commits of one table comes to.
struct RevertPlan {
  StatePtr base;  ///< The version that it changes.
  /// Those that are left to undo.
  std::set<Version> versions;
  /// The others, each with the revert that undid it.
  std::map<Version, Version> undone_by;
  bool has_key = false;
  UndoCounts counts;
  bool rows_left_since = false;  ///< A commit that stays has removed or rewritten a file.
  bool lost_columns = false;     ///< Columns that the commits had were dropped since.
  /// What the commits did besides changing rows, which stands.
  std::vector<std::pair<Version, std::string>> property_changes;
  std::vector<std::pair<Version, AppTransaction>> jobs;

  /// The comparisons that it was worked out from, and that applying it reads again.
  std::shared_ptr<const RevertWork> work;
};

/// Whether a plan must hold its rows, even where the log alone gives its counts.
enum class RevertDetail { kCounts, kRows };

/// Throws if a commit cannot be undone. Conflicts are no reason: they are in the plan.
RevertPlan PlanRevert(const TableHandle& table, const std::set<Version>& versions,
                      const RevertOptions& options, std::unique_ptr<RevertWorkers> workers,
                      RevertDetail detail);
/// For a plan that was made in this process, with `RevertDetail::kRows`.
const RowUndo& RowsOf(const RevertPlan& plan);
/// See `RowUndo::Conflicts`.
Stream ConflictsOf(const RevertPlan& plan);
/// Writes the files of a plan that changes at least one row.
StagedCommit Stage(const RevertPlan& plan);

}  // namespace upriver
