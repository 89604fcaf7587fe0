#include <arrow/array/array_primitive.h>

#include "base/stream.h"
#include "cli/command.h"
#include "cli/conflict_options.h"

namespace upriver::cli {
namespace {

/// Fills in what `revert` and `restore` share.
template <typename Settings>
Settings UndoOptions(const Arguments& given) {
  Settings options;
  options.dry_run = given.Has("--dry-run");
  options.where = given.Text("--where");
  options.columns = given.Names("--columns");
  TakeKeys(given, options.key, options.keys);
  return options;
}

void Restore(Invocation& call) {
  const auto options = UndoOptions<RestoreOptions>(call.arguments);
  call.output.Print(call.tables().Restore(call.arguments.Text("--to"), options));
}

void Revert(Invocation& call) {
  const Arguments& given = call.arguments;
  given.ForbidBoth("VERSION", "--commits");
  if (!given.Has("VERSION") && !given.Has("--commits")) throw UsageError("VERSION or --commits is required");
  if (!given.Has("--dry-run")) given.Refuse("--exit-code", "it is for a dry run");
  const Commits commits{{given.All("VERSION").begin(), given.All("VERSION").end()}, given.Text("--commits")};
  auto options = UndoOptions<RevertOptions>(given);
  options.on_conflict = ConflictChoice(given);
  options.on_conflicts = ConflictWriter(call);
  options.rehearse = given.Has("--exit-code");
  PrintCounts(call, call.tables().RevertCommits(commits, options),
              options.rehearse && options.on_conflict == OnConflict::kFail);
}

void Repair(Invocation& call) {
  const Arguments& given = call.arguments;
  const Batch problems = Collect(call.table().Repair({.at = given.Reference("--at").value_or(Ref()),
                                                      .dry_run = given.Has("--dry-run"),
                                                      .accept_loss = given.Has("--accept-loss"),
                                                      .deep = given.Has("--deep")}));
  call.output.Print(StreamOf(problems->schema(), {problems}));
  const auto repaired = std::static_pointer_cast<arrow::BooleanArray>(problems->GetColumnByName("repaired"));
  if (repaired->false_count() > 0) call.exit_code = kFailed;
}

Command RevertCommand() {
  return {"revert",
          "Undo some commits, or a part of them, and keep the others",
          {kTables,
           {"VERSION", "", "A commit to undo: any REF, or a range such as 12..15", Parameter::kRepeated},
           {"--commits", "EXPR", "Or: the commits whose history matches this"},
           kKeys,
           {"--where", "EXPR", "Only the changes whose row matches this, before or after"},
           {"--columns", "A,B", "Only these cells of updated rows", Parameter::kRepeated},
           {"--on-conflict", "fail|skip|force", "For what was changed again since; by default fail"},
           kConflictsFile,
           kDryRun,
           {"--exit-code", "", "Make a dry run exit as the real one would"}},
          {"revert /data/orders 42 --key id --dry-run",
           "revert /data/orders 42 45..47 --key id -m 'Undo the bad job'",
           "revert /data/orders 42 --key id --columns total --where \"city = 'Lyon'\"",
           "revert 'silver.*' --commits \"userMetadata = 'nightly'\" --key id"},
          Revert};
}

}  // namespace

CommandGroup UndoCommands() {
  return {"Undo damage",
          {RevertCommand(),
           {"restore",
            "Make an earlier version, or a part of it, the latest",
            {kTables,
             {"--to", "REF", "The version to go back to", Parameter::kRequired},
             {"--where", "EXPR", "Only the rows that matched this then, or match it now"},
             {"--columns", "A,B", "Only these columns, even if they were dropped", Parameter::kRepeated},
             kKeys,
             kDryRun},
            {"restore /data/orders --to 41 --dry-run",
             "restore /data/orders --to 41 --key id --where \"day = '2026-08-01'\"",
             "restore 'silver.*' --to '2 hours ago' -m 'Bad load'"},
            Restore},
           {"repair",
            "Mend what verify finds; exit 1 if a problem remains",
            {kTable,
             kAt,
             kDryRun,
             {"--accept-loss", "", "Also take the actions that lose rows, which it counts"},
             {"--deep", "", "Also read every page of the files, as verify does"}},
            {"repair /data/orders --dry-run", "repair /data/orders --accept-loss"},
            Repair}}};
}

}  // namespace upriver::cli
