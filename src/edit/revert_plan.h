#pragma once

#include <memory>
#include <string>
#include <vector>
#include "table/table_handle.h"

namespace upriver {

class RevertWork;

/// A row that the commit changed, and that was changed again.
struct RevertConflict {
  std::string key;   ///< As in "id = 7".
  std::string fate;  ///< What became of it.
};

/// What undoing one commit comes to, under the choice that was made about conflicts.
struct RevertPlan {
  static constexpr std::size_t kMostListed = 20;

  std::int64_t reverted() const { return inserts + updates + deletes; }

  Version version = 0;
  bool has_key = false;
  std::int64_t inserts = 0;
  std::int64_t updates = 0;
  std::int64_t deletes = 0;
  std::int64_t already_undone = 0;
  std::int64_t conflicts = 0;
  std::vector<RevertConflict> listed;  ///< The first of them.
  bool misses_new_rows = false;        ///< Some row that the commit wrote is gone.
  bool rows_left_since = false;        ///< A later commit removed or rewrote a file.
  bool lost_columns = false;           ///< Columns that the commit had were dropped since.
  /// What the commit did besides changing rows, which stands.
  std::vector<std::string> property_changes;
  std::vector<AppTransaction> jobs;

  /// The comparisons that it was worked out from, and that applying it reads again.
  std::shared_ptr<const RevertWork> work;
};

/// Throws if the commit cannot be undone. Conflicts are no reason: they are in the plan.
RevertPlan PlanRevert(const TableHandle& table, const Ref& commit, const RevertOptions& options);
/// Commits a plan that reverts at least one row.
Version Apply(const RevertPlan& plan);

}  // namespace upriver
