#include "ops/change/reviewed_undo.h"

#include <utility>

#include "base/text.h"

namespace upriver {

ReviewedUndo::ReviewedUndo(TableHandle table, Plan plan)
    : table_(std::move(table)), plan_(std::move(plan)), base_revision_(RevisionOfBase()) {}

std::optional<std::uint64_t> ReviewedUndo::RevisionOfBase() const {
  const auto commit = table_.log().StatCommit(plan_.base->version());
  return commit ? std::optional(commit->revision) : std::nullopt;
}

Version ReviewedUndo::Apply() {
  table_.context().RequireWritable("change " + table_.root());
  if (!plan_.stage) {
    throw Error(ErrorCode::kInvalidArgument, "this plan has nothing to commit, or was applied before",
                "make a new plan");
  }
  // A commit cannot tell that another table, with as many versions, has taken this one's place.
  const auto require_same_table = [&] {
    if (table_.Latest()->definition().metadata().id == plan_.base->definition().metadata().id &&
        RevisionOfBase() == base_revision_) {
      return;
    }
    throw Error(ErrorCode::kConflict, Format("{} was replaced after the plan was made", table_.root()),
                "nothing was committed; make a new plan");
  };
  require_same_table();
  const StagedCommit staged = std::exchange(plan_.stage, nullptr)();
  require_same_table();
  staged.transaction->ForbidRetry();
  return staged.Commit();
}

}  // namespace upriver
