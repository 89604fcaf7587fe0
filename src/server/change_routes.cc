// Plans that would change a table. Only `ApplyUndo` changes one.

#include <mutex>

#include "ops/change/restore.h"
#include "ops/change/revert.h"
#include "server/command_text.h"
#include "server/kept_diff.h"
#include "server/routes.h"
#include "table/reference.h"

namespace upriver::server {

struct HeldPlan {
  HeldPlan(ReviewedUndo its_undo, std::shared_ptr<Job> its_job)
      : undo(std::move(its_undo)), job(std::move(its_job)) {}

  std::mutex mutex;
  ReviewedUndo undo;
  std::shared_ptr<Job> job;  ///< The one that made the plan, whose callbacks the plan has kept.
};

namespace {

constexpr std::int64_t kMostConflictsShown = 200;

OnConflict ConflictChoiceOf(const Call& call) {
  for (const OnConflict choice : {OnConflict::kSkip, OnConflict::kForce}) {
    if (call.Text("onConflict") == NameOf(choice)) return choice;
  }
  return OnConflict::kFail;
}

ReviewedUndo ReviewRevertOf(const Call& call, CommandText& command) {
  const std::vector<std::string> versions = call.Texts("versions");
  if (versions.empty())
    throw Error(ErrorCode::kInvalidArgument, "no commit is chosen",
                "give a version, or a range such as 12..15");
  const RevertOptions options{.key = call.Key(),
                              .on_conflict = ConflictChoiceOf(call),
                              .where = call.Text("where"),
                              .columns = call.Texts("columns")};
  for (const std::string& version : versions) command.Argument(version);
  if (options.on_conflict != OnConflict::kFail) command.Option("--on-conflict", NameOf(options.on_conflict));
  return ReviewRevert(call.handle(), {.versions = {versions.begin(), versions.end()}}, options);
}

ReviewedUndo ReviewRestoreOf(const Call& call, CommandText& command) {
  const TableHandle table = call.handle();
  // A time such as "2 hours ago" would mean another version by the time that the command is run.
  const Version to = ResolveVersion(table, *call.Reference("to"));
  command.Option("--to", std::to_string(to));
  return ReviewRestore(
      table, to, {.where = call.Text("where"), .columns = call.Texts("columns"), .key = call.Texts("key")});
}

}  // namespace

PageJson PlanUndo(const Call& call) {
  const bool is_restore = call.Reference("to").has_value();
  CommandText command(call, is_restore ? "restore" : "revert");
  ReviewedUndo undo = is_restore ? ReviewRestoreOf(call, command) : ReviewRevertOf(call, command);
  command.Names("--key", call.Texts("key")).Option("--where", call.Text("where"));
  command.Names("--columns", call.Texts("columns")).Option("--message", call.context().options().message);

  const ReviewedUndo::Plan& plan = undo.plan();
  PageJson shown = {{"base", plan.base->version()},
                    {"commits", plan.stage != nullptr},
                    {"conflictCount", plan.conflict_count},
                    {"command", command.Finish()}};
  if (plan.codec) shown["diff"] = KeepDiff(call, *plan.codec, plan.for_each_change);
  if (plan.conflict_count > 0)
    shown["conflicts"] = GridJson(plan.conflicts, kMostConflictsShown, call.context().zone());
  if (plan.stage && !call.context().options().read_only)
    shown["id"] = call.lake().plans.Put(std::make_shared<HeldPlan>(std::move(undo), call.job()));
  return shown;
}

PageJson ApplyUndo(const Call& call) {
  if (call.context().options().read_only) {
    throw Error(ErrorCode::kDenied, "this server is read-only",
                "run the plan's command, or start `upriver ui` with --allow-changes");
  }
  const std::shared_ptr<HeldPlan> held = call.lake().plans.Get(call.Text("id"));
  const std::lock_guard lock(held->mutex);
  held->job->HandOver(call.job());
  return {{"version", held->undo.Apply()}};
}

PageJson PreviewMerge(const Call& call) {
  PageJson conflicts;
  const MergeOptions options{.key = call.Key(), .dry_run = true, .on_conflicts = [&](const Stream& rows) {
                               conflicts = GridJson(rows, kMostConflictsShown, call.context().zone());
                             }};
  const PageJson counts =
      RecordsJson(call.table().MergeBranch(call.Text("branch"), options), call.context().zone())[0];
  return {
      {"rows", counts["num_merged_rows"]},
      {"conflictCount", counts["num_conflicting_rows"]},
      {"conflicts", std::move(conflicts)},
      {"command",
       CommandText(call, "branch merge").Argument(call.Text("branch")).Names("--key", options.key).Finish()}};
}

}  // namespace upriver::server
