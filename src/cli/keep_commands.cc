#include <optional>
#include <string_view>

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

std::optional<Duration> KeepingTimeOf(const Arguments& given, std::string_view key) {
  const auto duration = ParseDuration(given.Text(key));
  if (duration || !given.Has(key)) return duration;
  throw UsageError(Format("{} cannot be '{}'", key, given.Text(key)),
                   "give a duration with its unit, such as '30 days' or 36h");
}

void Retention(Invocation& call) {
  const Arguments& given = call.arguments;
  if (given.Has("--summary")) {
    call.output.Print(call.tables().RetentionSummary({.retain = KeepingTimeOf(given, "--retain")}));
    return;
  }
  if (given.Has("--retain")) throw UsageError("--retain needs --summary");
  call.output.Print(call.tables().Retention(), {.view = RetentionView});
}

void Archive(Invocation& call) {
  const Arguments& given = call.arguments;
  given.ForbidBoth("--at", "--follow");
  const ArchiveOptions options{
      .at = given.Reference("--at"), .keep = KeepingTimeOf(given, "--keep"), .follow = given.Has("--follow")};
  call.output.Print(call.tables().Archive(given.Text("DEST"), options), {.follow = options.follow});
}

void Vacuum(Invocation& call) {
  const Arguments& given = call.arguments;
  const VacuumOptions options{.retain = KeepingTimeOf(given, "--retain"),
                              .dry_run = given.Has("--dry-run"),
                              .force = given.Has("--force"),
                              .unlock = given.Has("--unlock")};
  call.output.Print(call.table().Vacuum(options));
}

void Verify(Invocation& call) {
  const Arguments& given = call.arguments;
  given.ForbidBoth("--at", "--all");
  const VerifyOptions options{.at = given.Reference("--at").value_or(Ref()),
                              .all = given.Has("--all"),
                              .deep = given.Has("--deep"),
                              .digest = given.Text("--digest")};
  if (given.Has("--digest") && options.digest.empty())
    throw UsageError("--digest is empty", "give the digest that `upriver archive` printed");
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
            {kTables,
             {"--summary", "", "One row: the bytes that the history costs"},
             {"--retain", "DURATION", "With --summary: what this retention would free and end"}},
            {"retention /data/orders", "retention '*.*' --summary --retain '3 days'"},
            Retention},
           {"archive",
            "Keep a table's history in another place, with proof",
            {kTables,
             {"DEST", "", "The archive's folder; for a pattern, a folder of archives", Parameter::kRequired},
             {"--at", "REF", "Just this version; by default every readable one"},
             {"--keep", "DURATION", "Let untagged versions go once they are this old"},
             {"--follow", "", "Keep archiving new commits until Ctrl-C"}},
            {"archive /data/orders s3://vault/orders", "archive 'gold.*' s3://vault/gold --at q1-close"},
            Archive},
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
             {"--deep", "", "Also read every page of the files and checkpoints"},
             {"--digest", "HEX", "Of an archive: prove that it is as it was when this was printed"}},
            {"verify /data/orders", "verify /data/orders --all --deep", "verify '*.*'"},
            Verify}}};
}

}  // namespace upriver::cli
