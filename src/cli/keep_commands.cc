#include "base/text.h"
#include "base/time.h"
#include "cli/command.h"

namespace upriver::cli {
namespace {

constexpr Parameter kName{"NAME", "", "The tag's name", Parameter::kRequired};

void AddTag(Invocation& call) {
  call.output.Print(
      call.tables().AddTag(call.arguments.Text("NAME"), call.arguments.Reference("--at").value_or(Ref())));
}

void DropTag(Invocation& call) { call.output.Print(call.tables().DropTag(call.arguments.Text("NAME"))); }

void ListTags(Invocation& call) { call.output.Print(call.tables().Tags()); }

void Retention(Invocation& call) { call.output.Print(call.tables().Retention(), {.view = RetentionView}); }

void Vacuum(Invocation& call) {
  const Arguments& given = call.arguments;
  const VacuumOptions options{.retain = ParseDuration(given.Text("--retain")),
                              .dry_run = given.Has("--dry-run"),
                              .force = given.Has("--force"),
                              .unlock = given.Has("--unlock")};
  if (given.Has("--retain") && !options.retain) {
    throw UsageError(Format("--retain cannot be '{}'", given.Text("--retain")),
                     "give a duration with its unit, such as '30 days' or 36h");
  }
  call.output.Print(call.table().Vacuum(options));
}

void Verify(Invocation& call) {
  const Arguments& given = call.arguments;
  given.ForbidBoth("--at", "--all");
  const VerifyOptions options{
      .at = given.Reference("--at").value_or(Ref()), .all = given.Has("--all"), .deep = given.Has("--deep")};
  if (call.output.Print(call.tables().Verify(options)) > 0) call.exit_code = kFailed;
}

}  // namespace

CommandGroup KeepCommands() {
  return {"Keep history",
          {{"tag add",
            "Name a version, and keep it from vacuum",
            {kTables, kName, kAt},
            {"tag add /data/orders q1-close --at '2026-03-31 23:59:59' -m 'As audited'",
             "tag add 'gold.*' q1-close --at '2026-03-31 23:59:59'"},
            AddTag},
           {"tag drop", "Remove a tag", {kTables, kName}, {"tag drop /data/orders q1-close"}, DropTag},
           {"tag list", "List the tags", {kTables}, {"tag list /data/orders"}, ListTags},
           {"retention",
            "Show which versions can still be read, and until when",
            {kTables},
            {"retention /data/orders", "retention /data/orders --format csv"},
            Retention},
           {"vacuum",
            "Delete the files that no retained or tagged version needs",
            {kTable,
             {"--retain", "DURATION", "Such as '30 days'; by default the table's retention"},
             kDryRun,
             {"--force", "", "Allow a shorter retention than the table's, and unlock first"},
             {"--unlock", "", "Delete nothing; declare an unfinished vacuum or log cleanup dead"}},
            {"vacuum /data/orders --dry-run", "vacuum /data/orders --retain '30 days'"},
            Vacuum},
           {"verify",
            "Check a table's log and files; exit 1 if there is a problem",
            {kTables,
             kAt,
             {"--all", "", "Every version"},
             {"--deep", "", "Also read every page of the files and checkpoints"}},
            {"verify /data/orders", "verify /data/orders --all --deep", "verify '*.*'"},
            Verify}}};
}

}  // namespace upriver::cli
