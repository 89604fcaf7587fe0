#include "ops/change/revert.h"
#include <arrow/type.h>
#include "base/result_builder.h"
#include "base/text.h"
#include "edit/revert_plan.h"

namespace upriver {

namespace {

void SettleConflicts(const TableHandle& table, const RevertPlan& plan, const RevertOptions& options) {
  if (plan.conflicts == 0) return;
  const std::string action = Format("revert version {} of {}", plan.version, table.root());
  std::vector<std::string> lines;
  for (const RevertConflict& conflict : plan.listed)
    lines.push_back(Format("  {}: {}", conflict.key, conflict.fate));
  const bool is_cut =
      plan.listed.size() == RevertPlan::kMostListed && plan.conflicts > std::ssize(plan.listed);
  const std::string list =
      Format("{} that it changed {} changed again{}:\n{}", Plural(plan.conflicts, "row"),
             plan.conflicts == 1 ? "was" : "were", is_cut ? ", among them" : "", Join(lines, "\n"));
  // With no key, nothing tells which of the old rows belongs to a new one that has been changed again.
  const bool would_duplicate = !plan.has_key && plan.misses_new_rows && plan.inserts > 0;
  const OnConflict choice = options.on_conflict;
  if (would_duplicate && choice == OnConflict::kSkip) {
    throw Error(ErrorCode::kConflict, Format("cannot {}: {}", action, list),
                "skipping them needs --key, to tell which of the old rows to leave out");
  }
  if (choice == OnConflict::kFail && !options.dry_run) {
    throw Error(
        ErrorCode::kConflict, Format("cannot {}: {}", action, list),
        plan.has_key
            ? "--on-conflict skip keeps those later changes, and force overrides them"
            : "with --key, changes to other columns of a row are no conflict; see also --on-conflict");
  }
  const char* verb = choice == OnConflict::kSkip ? "skips conflicts" : "overrides conflicts";
  if (choice == OnConflict::kFail) verb = "would fail";
  table.context().Warn(Format("the revert of version {} {}; {}", plan.version, verb, list));
  if (would_duplicate && choice == OnConflict::kForce) {
    table.context().Warn(
        "with no key, a row that was changed again stays, beside the old row that comes back");
  }
}

void Explain(const TableHandle& table, const RevertPlan& plan, const RevertOptions& options) {
  const Context& context = table.context();
  if (plan.already_undone > 0) {
    context.Note(
        Format("later commits have already undone the change to {}", Plural(plan.already_undone, "row")));
  } else if (plan.reverted() + plan.conflicts == 0) {
    context.Note(Format("version {} changed no rows{}", plan.version,
                        plan.lost_columns ? ", unless in columns that were dropped since" : ""));
  }
  if (plan.reverted() == 0) return context.Note("there is nothing to commit");
  if (!plan.has_key && plan.inserts > plan.deletes && plan.rows_left_since) {
    context.Warn(
        "with no key, a deleted row that came back since and then changed is not seen, and is inserted "
        "again");
  }
  if (options.dry_run) context.Note("dry run: nothing was committed");
  for (const AppTransaction& job : plan.jobs) {
    context.Warn(Format("version {} is batch {} of the job '{}', which will not resend it", plan.version,
                        job.version, job.app_id));
  }
}

}  // namespace

Stream Revert(const TableHandle& table, const Ref& commit, const RevertOptions& options) {
  const Context& context = table.context();
  if (!options.dry_run) context.RequireWritable("revert a commit of " + table.root());
  const RevertPlan plan = PlanRevert(table, commit, options);
  for (const std::string& change : plan.property_changes) {
    context.Warn(Format("only rows are reverted; it stands that in version {} {}", plan.version, change));
  }
  SettleConflicts(table, plan, options);
  Explain(table, plan, options);
  std::optional<Version> committed;
  if (plan.reverted() > 0 && !options.dry_run) {
    committed = Apply(plan);
    context.Note(Format("reverted version {} as version {}; to undo that, revert version {}", plan.version,
                        *committed, *committed));
  }
  arrow::FieldVector fields;
  for (const char* name : {"num_reverted_rows", "num_conflicting_rows", "num_inserted_rows",
                           "num_updated_rows", "num_deleted_rows", "version"}) {
    fields.push_back(arrow::field(name, arrow::int64()));
  }
  ResultBuilder result(fields);
  result.Add({plan.reverted(), plan.conflicts, plan.inserts, plan.updates, plan.deletes, committed});
  return result.Finish();
}

}  // namespace upriver
