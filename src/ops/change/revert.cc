#include "ops/change/revert.h"

#include <algorithm>

#include "base/text.h"
#include "compare/commit_walk.h"
#include "distributed/cluster_workers.h"
#include "edit/revert_plan.h"
#include "ops/change/commit_choice.h"
#include "ops/change/undo_results.h"
#include "protocol/features.h"

namespace upriver {
namespace {

/// With no key, an update is a delete and an insert, and a condition may take one of them without the other.
void RequireWholeUpdates(const TableHandle& table, const RevertPlan& plan) {
  if (plan.has_key) return;
  for (const ConditionSplit& split : plan.counts.splits) {
    const bool may_cut =
        (split.new_matching > 0 && split.old_others > 0) || (split.old_matching > 0 && split.new_others > 0);
    if (!may_cut) continue;
    if (split.keeps_values()) {
      table.context().Warn(
          "with no key, it is assumed that no two rows traded the values that the condition names");
      continue;
    }
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("cannot revert part of version {} of {} without a key: the condition matches {} that it "
               "removed and {} that it added, so it may cut updates in half",
               split.version, table.root(), Plural(split.old_matching, "row"), split.new_matching),
        "give --key, the columns that identify a row");
  }
}

std::string ConflictList(const RevertPlan& plan) {
  const UndoCounts& counts = plan.counts;
  return Format("{} that {} changed {} changed again{}", Plural(counts.conflicts, "row"),
                plan.versions.size() == 1 ? "it" : "they", counts.conflicts == 1 ? "was" : "were",
                ListConflicts(counts));
}

/// With no key, nothing tells which of the old rows belongs to a new one that has been changed again.
bool WouldDuplicate(const RevertPlan& plan) {
  return !plan.has_key && plan.counts.misses_new_rows && plan.counts.inserts > 0;
}

/// Throws one error for all the tables whose conflicts stop the revert.
void RequireNoConflicts(const TableGroup& tables, const std::vector<RevertPlan>& plans,
                        const RevertOptions& options) {
  std::vector<std::string> reasons;
  std::string hint;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const RevertPlan& plan = plans[i];
    if (options.on_conflict == OnConflict::kSkip && WouldDuplicate(plan)) {
      hint = "skipping them needs --key, to tell which of the old rows to leave out";
    } else if (options.on_conflict == OnConflict::kFail && plan.counts.conflicts > 0 && !options.dry_run) {
      hint = plan.has_key
                 ? "--on-conflict skip keeps those later changes, and force overrides them"
                 : "with --key, changes to other columns of a row are no conflict; see also --on-conflict";
    } else {
      continue;
    }
    reasons.push_back(Format("cannot revert {} of {}: {}", VersionsText(plan.versions), tables.label(i),
                             ConflictList(plan)));
  }
  if (reasons.empty()) return;
  throw Error(ErrorCode::kConflict, Join(reasons, "\n"),
              tables.is_pattern() ? hint + " (no table was changed)" : hint);
}

void WarnOfConflicts(const Context& context, const RevertPlan& plan, OnConflict choice, RevertDetail detail) {
  if (plan.counts.conflicts == 0) return;
  // Whoever asks for the rows shows the conflicts among them.
  if (detail == RevertDetail::kCounts) {
    context.Warn(
        Format("the revert of {} {}; {}", VersionsText(plan.versions), VerbOf(choice), ConflictList(plan)));
  }
  if (WouldDuplicate(plan) && choice == OnConflict::kForce)
    context.Warn("with no key, a row that was changed again stays, beside the old row that comes back");
}

void Explain(const Context& context, const RevertPlan& plan, const RevertOptions& options,
             RevertDetail detail) {
  const UndoCounts& counts = plan.counts;
  std::map<Version, std::set<Version>> by_revert;
  for (const auto& [version, revert] : plan.undone_by) by_revert[revert].insert(version);
  for (const auto& [revert, versions] : by_revert)
    context.Note(Format("version {} has already undone {}", revert, VersionsText(versions)));
  for (const auto& [version, change] : plan.property_changes)
    context.Warn(Format("only rows are reverted; it stands that in version {} {}", version, change));
  WarnOfConflicts(context, plan, options.on_conflict, detail);
  if (counts.already_undone > 0) {
    context.Note(
        Format("later commits have already undone the change to {}", Plural(counts.already_undone, "row")));
  } else if (counts.changed() + counts.conflicts == 0 && !plan.versions.empty()) {
    const bool is_part = !options.where.empty() || !options.columns.empty();
    context.Note(Format("{} changed no {}{}", VersionsText(plan.versions), is_part ? "such rows" : "rows",
                        plan.lost_columns ? ", unless in columns that were dropped since" : ""));
  }
  if (counts.changed() == 0) return context.Note("there is nothing to commit");
  if (!plan.has_key && counts.inserts > counts.deletes && plan.rows_left_since) {
    context.Warn(
        "with no key, a deleted row that came back since and then changed is not seen, and is inserted "
        "again");
  }
  if (options.dry_run)
    context.Note(Format("dry run of {}: nothing was committed", VersionsText(plan.versions)));
  for (const auto& [version, job] : plan.jobs) {
    context.Warn(Format("version {} is batch {} of the job '{}', which will not resend it", version,
                        job.version, job.app_id));
  }
}

using MakeWorkers = std::function<std::unique_ptr<RevertWorkers>(const TableHandle&)>;

std::vector<RevertPlan> PlanReverts(const TableGroup& tables, const Commits& commits,
                                    const RevertOptions& options, const MakeWorkers& workers,
                                    RevertDetail detail) {
  const auto keys = tables.Keys(options.key, options.keys);
  const std::vector<std::set<Version>> chosen = ChooseCommits(tables, commits);
  if (std::ranges::all_of(chosen, [](const auto& versions) { return versions.empty(); })) {
    throw Error(ErrorCode::kNotFound, Format("no commit matches {}", commits.where),
                "`upriver history` shows the commits that the log still holds");
  }
  std::vector<RevertPlan> plans(tables.size());
  tables.ForEach([&](std::size_t i) {
    if (chosen[i].empty()) return;
    RevertOptions own = options;
    own.key = keys[i];
    plans[i] = PlanRevert(tables.table(i), chosen[i], own, workers(tables.table(i)), detail);
    RequireWholeUpdates(tables.table(i), plans[i]);
  });
  return plans;
}

Stream RevertWith(const MakeWorkers& workers, const TableGroup& given, const Commits& commits,
                  const RevertOptions& options) {
  TableGroup tables = given.ForChange();
  if (!options.dry_run) tables.context().RequireWritable("revert a commit of " + tables.label(0));
  if (options.dry_run && options.rehearse) tables = tables.Rehearsal();
  const std::vector<RevertPlan> plans = PlanReverts(tables, commits, options, workers, RevertDetail::kCounts);
  for (std::size_t i = 0; i < plans.size(); ++i) {
    // A dry run of SQL only warns of a feature that we cannot write. Whoever asks to rehearse wants the
    // outcome.
    if (options.rehearse && plans[i].base && !given.table(0).is_rehearsal())
      RequireWritable(plans[i].base->definition().protocol(), tables.table(i).root());
  }
  if (options.on_conflicts) {
    std::vector<Stream> conflicts;
    for (const RevertPlan& plan : plans) conflicts.push_back(plan.work ? ConflictsOf(plan) : nullptr);
    options.on_conflicts(tables.JoinByName(conflicts));
  }
  RequireNoConflicts(tables, plans, options);
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (plans[i].work) Explain(tables.table(i).context(), plans[i], options, RevertDetail::kCounts);
  }

  const auto would_fail = [&](const RevertPlan& plan) {
    return plan.counts.conflicts > 0 && options.on_conflict == OnConflict::kFail;
  };
  std::vector<StagedCommit> staged(plans.size());
  if (!options.dry_run || (options.rehearse && std::ranges::none_of(plans, would_fail))) {
    tables.ForEach([&](std::size_t i) {
      if (plans[i].counts.changed() > 0) staged[i] = Stage(plans[i]);
    });
  }
  std::vector<std::optional<Version>> committed(plans.size());
  tables.Commit(staged, [&](std::size_t i, Version version) {
    if (options.dry_run) return;
    committed[i] = version;
    tables.table(i).context().Note(Format("reverted {} as version {}; to undo that, revert version {}",
                                          VersionsText(plans[i].versions), version, version));
  });
  std::vector<Stream> results;
  for (std::size_t i = 0; i < plans.size(); ++i)
    results.push_back(UndoResult("num_reverted_rows", plans[i].counts, committed[i]));
  return tables.Join(results);
}

}  // namespace

Stream Revert(const TableGroup& tables, const Commits& commits, const RevertOptions& options) {
  return RevertWith(MakeLocalWorkers, tables, commits, options);
}

Stream RevertOnCluster(Cluster& cluster, const TableHandle& table, const Commits& commits,
                       const RevertOptions& options) {
  const auto workers = [&](const TableHandle& own) { return MakeClusterWorkers(cluster, own); };
  return RevertWith(workers, TableGroup(table), commits, options);
}

ReviewedUndo ReviewRevert(const TableHandle& table, const Commits& commits, const RevertOptions& options) {
  const TableGroup tables(table);
  const RevertPlan plan = PlanReverts(tables, commits, options, MakeLocalWorkers, RevertDetail::kRows)[0];
  const bool is_stopped = plan.counts.conflicts > 0 && options.on_conflict == OnConflict::kFail;
  if (!is_stopped) RequireNoConflicts(tables, {plan}, options);
  Explain(table.context(), plan, options, RevertDetail::kRows);
  ReviewedUndo::Plan reviewed{
      .base = plan.base,
      .codec = RowsOf(plan).codec(),
      .for_each_change = [plan](const auto& visit) { RowsOf(plan).ForEachEdit(visit); },
      .conflict_count = plan.counts.conflicts,
      .conflicts = ConflictsOf(plan)};
  if (!is_stopped && plan.counts.changed() > 0) reviewed.stage = [plan] { return Stage(plan); };
  return {table, std::move(reviewed)};
}

}  // namespace upriver
