#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "ops/branch/branch.h"

// The base of a branch's next merge is always one of the branch's own versions: 0 at first, and then the one
// that was last merged. The commit of a merge says which that is, in a `txn` action, so the two can never
// disagree. The marker `_base/VERSION.json` in the branch repeats it, since a table may be set to forget such
// actions, and since a merge may need no commit. A marker names the parent's commit as of which the merge was
// done, and counts only while the parent has that commit: a repair can set it aside.
//
// Any engine may clean the branch's log or vacuum it, so the base is also kept as a table of one commit, in
// `_base/VERSION`. On a disk that table links its files. Elsewhere it points at them, and a tag on the branch
// keeps them from our own vacuum.

namespace upriver {

/// How far a branch has been merged.
struct MergeProgress {
  Version base = 0;
  std::int64_t commits = 0;  ///< That its merges have made on the parent.
  /// The version that the parent's `txn` action gives, or 0 if it has none.
  Version committed = 0;
};

/// Throws if that cannot be told for sure, or if either table is no longer the one that the record names.
MergeProgress FindProgress(const Branch& branch, const TableState& parent, const TableState& head);

/// What earlier merges decided, and later ones must keep to. Columns go by their physical names.
struct MergeMemory {
  /// Each column that both sides added under one name: the branch's, and the parent's that stands for it.
  Properties twins;
  /// The identity columns in which rows of the branch were given new values.
  std::set<std::string> renumbered;
};

struct MergeBase {
  TableHandle table;
  StatePtr state;
  MergeMemory memory;
};
MergeBase OpenBase(const Branch& branch, Version version);

/// Keeps `state`, which is one of `holder`, as the branch's base of this version. This comes before whatever
/// makes it the base.
void KeepBase(const Branch& branch, Version version, const TableHandle& holder, const TableState& state,
              const MergeMemory& memory);
/// Where the kept base only points at the branch's files, tags that version of the branch.
void PinBase(const Branch& branch, Version version);
/// Once a merge has landed as `parent_version`, or needed no commit there: marks how far the branch now is
/// merged, and lets the earlier bases go.
void MoveBase(const Branch& branch, const MergeProgress& progress, const MergeMemory& memory,
              Version parent_version);

}  // namespace upriver
