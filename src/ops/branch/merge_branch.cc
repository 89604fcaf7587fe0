#include "ops/branch/merge_branch.h"

#include <algorithm>

#include "base/text.h"
#include "compare/definition_diff.h"
#include "ops/branch/merge_stage.h"
#include "ops/change/undo_results.h"

namespace upriver {
namespace {

std::string MergeConflicts(const MergePlan& plan) {
  return Format("both sides changed {}{}", Plural(plan.counts.conflicts, "row"), ListConflicts(plan.counts));
}

/// With no key, nothing tells which of a side's new rows took the place of a row in conflict.
bool CannotChoose(const MergePlan& plan, OnConflict choice) {
  if (!plan.has_unpaired_conflicts || choice == OnConflict::kFail) return false;
  return choice == OnConflict::kSkip ? plan.counts.inserts > 0 : plan.parent_may_update;
}

void ExplainMerge(const MergePlan& plan, const MergeOptions& options) {
  const Context& context = plan.branch.parent.context();
  for (const std::string& warning : plan.warnings) context.Warn(warning);
  for (const std::string& change : DefinitionChanges(plan.parent->definition(), *plan.definition))
    context.Note("on the branch, " + change);
  if (plan.counts.conflicts > 0)
    context.Warn(Format("the merge {}; {}", VerbOf(options.on_conflict), MergeConflicts(plan)));
  if (plan.counts.renumbered > 0) {
    context.Warn(Format("both sides issued the same identity values, so the merge renumbers {} of the branch",
                        Plural(plan.counts.renumbered, "row")));
  }
  if (plan.counts.already_undone > 0)
    context.Note(Format("both sides made the same change to {}", Plural(plan.counts.already_undone, "row")));
  if (!plan.changes_table()) {
    context.Note(plan.has_news() ? "there is nothing to commit" : "the branch has no new commit");
  } else if (options.dry_run) {
    context.Note("dry run: nothing was committed");
  }
}

/// One merge of a set, which starts again when another writer gets in first.
class SetMerge {
 public:
  SetMerge(TableGroup tables, const std::string& name, const MergeOptions& options)
      : tables_(std::move(tables)),
        options_(options),
        keys_(tables_.Keys(options.key, options.keys)),
        branches_(tables_.size()),
        results_(tables_.size()) {
    tables_.ForEach([&](std::size_t i) {
      RequireTrunk(tables_.table(i));
      branches_[i] = FindBranch(tables_.table(i), name);
    });
    if (std::ranges::none_of(branches_, &std::optional<Branch>::has_value)) ThrowNoBranch(tables_, name);
  }

  Stream Run() {
    constexpr int kMostAttempts = 20;
    try {
      for (int attempt = 1; !Attempt(attempt == kMostAttempts); ++attempt)
        tables_.context().Note("another writer has committed meanwhile, so the merge starts again");
    } catch (const Error& error) {
      if (landed_.empty() || error.code() == ErrorCode::kCommitUnknown) throw;
      throw Error(ErrorCode::kCommitUnknown,
                  Format("{}\nthese were merged before that: {}", error.what(), Join(landed_)),
                  "run the same command again to finish the other tables");
    }
    return tables_.Join(results_);
  }

 private:
  using Plans = std::vector<std::optional<MergePlan>>;

  bool Attempt(bool is_last) {
    Plans plans(tables_.size());
    tables_.ForEach([&](std::size_t i) {
      MergeOptions own = options_;
      own.key = keys_[i];
      if (branches_[i]) plans[i] = PlanBranchMerge(*branches_[i], own);
    });
    const bool would_fail = SettleConflicts(plans);
    std::vector<StagedCommit> staged(plans.size());
    tables_.ForEach([&](std::size_t i) {
      if (plans[i] && !would_fail) staged[i] = Stage(*plans[i], options_);
    });
    try {
      tables_.Commit(staged, [&](std::size_t i, Version version) { Finish(i, *plans[i], version); });
    } catch (const Error& error) {
      // In a set, a race that is lost after the first commit comes under the second of these codes.
      const bool is_race = error.code() == ErrorCode::kConflict ||
                           (error.code() == ErrorCode::kCommitUnknown && HasLostRace(plans));
      if (!is_race || is_last) throw;
      return false;
    }
    for (std::size_t i = 0; i < plans.size(); ++i) {
      if (plans[i] && branches_[i]) Finish(i, *plans[i], std::nullopt);
    }
    return true;
  }

  /// Whether a table that is left has a commit since its plan, which is not this merge's own.
  bool HasLostRace(const Plans& plans) const {
    for (std::size_t i = 0; i < plans.size() && !landed_.empty(); ++i) {
      if (!branches_[i] || !plans[i]->changes_table()) continue;
      const StatePtr latest = tables_.table(i).Latest();
      return latest->version() > plans[i]->parent->version() &&
             FindProgress(*branches_[i], *latest, *plans[i]->head).base == plans[i]->progress.base;
    }
    return false;
  }

  /// Throws if conflicts stop the merge. Says whether they would, if this is a dry run.
  bool SettleConflicts(const Plans& plans) const {
    std::vector<Stream> conflicts(plans.size());
    std::vector<std::string> reasons;
    bool would_fail = false;
    bool needs_key = false;
    for (std::size_t i = 0; i < plans.size(); ++i) {
      if (!plans[i]) continue;
      const MergePlan& plan = *plans[i];
      if (options_.on_conflicts) conflicts[i] = plan.rows->Conflicts();
      const bool fails = plan.counts.conflicts > 0 && options_.on_conflict == OnConflict::kFail;
      would_fail |= fails;
      if (!(fails && !options_.dry_run) && !CannotChoose(plan, options_.on_conflict)) continue;
      needs_key |= plan.key.empty();
      reasons.push_back(Format("cannot merge the branch '{}' of {}: {}", plan.branch.record.name,
                               tables_.label(i), MergeConflicts(plan)));
    }
    if (options_.on_conflicts) options_.on_conflicts(tables_.JoinByName(conflicts));
    if (!reasons.empty()) {
      throw Error(ErrorCode::kConflict, Join(reasons, "\n"),
                  needs_key ? "give --key, which tells what each side made of those rows"
                            : "--on-conflict skip keeps the table's side, and force the branch's");
    }
    for (const std::optional<MergePlan>& plan : plans) {
      if (plan) ExplainMerge(*plan, options_);
    }
    return would_fail;
  }

  /// Takes the table out of any further attempt.
  void Finish(std::size_t i, const MergePlan& plan, std::optional<Version> committed) {
    results_[i] = UndoResult("num_merged_rows", plan.counts, committed);
    branches_[i].reset();
    if (options_.dry_run || !plan.has_news()) return;
    const Context& context = tables_.table(i).context();
    const Version merged = plan.head->version();
    if (!committed) {
      return MoveBase(plan.branch, {merged, plan.progress.commits, plan.progress.committed}, plan.memory,
                      plan.parent->version());
    }
    landed_.push_back(tables_.label(i));
    context.Note(Format("merged the branch '{}' as version {}; to undo that, revert version {}",
                        plan.branch.record.name, *committed, *committed));
    try {
      MoveBase(plan.branch, {merged, plan.progress.commits + 1, merged}, plan.memory, *committed);
    } catch (const Error& error) {
      context.Warn(Format("version {} is committed, but the branch's old base is not cleared: {}", *committed,
                          error.what()));
    }
  }

  TableGroup tables_;
  const MergeOptions& options_;
  std::vector<std::vector<std::string>> keys_;
  std::vector<std::optional<Branch>> branches_;  ///< Of the tables that are left to merge.
  std::vector<Stream> results_;
  std::vector<std::string> landed_;
};

}  // namespace

Stream MergeBranch(const TableGroup& tables, const std::string& name, const MergeOptions& options) {
  if (!options.dry_run) tables.context().RequireWritable("merge a branch");
  if (!options.checks.empty())
    tables.context().RequireWritable("write the files that a check of a merge reads");
  return SetMerge(tables.ForChange(), name, options).Run();
}

}  // namespace upriver
