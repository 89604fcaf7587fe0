#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "edit/row_undo.h"
#include "ops/branch/branch_sides.h"

namespace upriver {

/// Gives the parent the branch's rows in new files, in the place of all its own.
struct TableRewrite {
  std::vector<DataFile> removes;
  SourcePtr rows;  ///< In the merged table's columns.
};

/// What merging one branch into its parent comes to.
struct MergePlan {
  bool has_news() const { return head->version() > progress.base; }
  bool changes_files() const { return counts.changed() > 0 || replaces_files; }
  bool changes_table() const {
    return changes_files() || definition != parent->shared_definition() || !batches.empty() ||
           !domains.empty();
  }

  Branch branch;
  StatePtr parent;
  StatePtr head;
  MergeProgress progress;  ///< Before this merge, which takes the branch's changes from its `base`.
  std::vector<std::string> key;

  MergeMemory memory;  ///< As this merge leaves it.
  DefinitionPtr definition;
  std::vector<Domain> domains;
  /// The jobs that have written further batches on the branch.
  std::vector<AppTransaction> batches;
  std::vector<std::string> warnings;

  UndoCounts counts;
  /// Whether the conflicts are rows that both sides removed, which with no key may have been updated
  /// differently.
  bool has_unpaired_conflicts = false;
  bool parent_may_update = false;
  std::shared_ptr<RowUndo> rows;
  /// Set if the parent can take the branch's files, so that no row is written.
  std::optional<FileAdoption> adoption;
  /// Whether the parent's files do not fit the merged layout. Then either `adoption` or `rewrite` is set.
  bool replaces_files = false;
  std::optional<TableRewrite> rewrite;
  std::vector<DataFile> origins;  ///< The branch's new files.
};

/// Throws kConflict if the two definitions cannot be merged. Conflicts between rows are in the plan.
MergePlan PlanBranchMerge(const Branch& branch, const MergeOptions& options);

}  // namespace upriver
