#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "edit/row_undo.h"
#include "write/staged_commit.h"

namespace upriver {

/// A revert or a restore of one table that is planned now, for a person to look at, and applied later.
/// Nothing is planned a second time, so what is applied is what was seen. For one thread at a time.
class ReviewedUndo {
 public:
  using Visit = std::function<void(const RowChange&)>;

  struct Plan {
    StatePtr base;                  ///< The version that it changes.
    std::optional<RowCodec> codec;  ///< Of the changes. Nothing if the files that would tell are damaged.
    std::function<void(const Visit&)> for_each_change;
    std::int64_t conflict_count = 0;
    Stream conflicts;                     ///< See `RowUndo::Conflicts`. Null for a restore.
    std::function<StagedCommit()> stage;  ///< Null if there is nothing to commit, or conflicts stop it.
  };

  ReviewedUndo(TableHandle table, Plan plan);

  const Plan& plan() const { return plan_; }
  /// Commits the plan as the version right after its base, and gives that version. If the table has any other
  /// commit there, however harmless, it throws kConflict and commits nothing. It can be called once.
  Version Apply();

 private:
  std::optional<std::uint64_t> RevisionOfBase() const;

  TableHandle table_;
  Plan plan_;
  std::optional<std::uint64_t> base_revision_;
};

}  // namespace upriver
