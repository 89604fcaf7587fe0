#pragma once

#include "edit/edit_plan.h"
#include "table/table_handle.h"

namespace upriver {

struct ClonePlan {
  TableHandle source;
  StatePtr version;  ///< Of the source.
  FileList files;
  bool is_deep = false;
  /// Gives the target its definition and removes the files that it had.
  EditPlan target;
};

/// Plans to make `target` a copy of one version, whatever `options.at` says. An existing table is an error
/// unless `replace` is set.
ClonePlan PlanClone(const TableHandle& source, const StatePtr& version, const TableHandle& target,
                    const CloneOptions& options, bool replace);
void Apply(ClonePlan plan);

/// Both of those. Gives Spark's columns.
Stream Clone(const TableHandle& source, const StatePtr& version, const TableHandle& target,
             const CloneOptions& options, bool replace = false);

}  // namespace upriver
