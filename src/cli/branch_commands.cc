#include "base/stream.h"
#include "cli/command.h"
#include "cli/conflict_options.h"

namespace upriver::cli {
namespace {

constexpr Parameter kBranchName{"NAME", "", "The branch's name", Parameter::kRequired};

void CreateBranch(Invocation& call) {
  const Arguments& given = call.arguments;
  const BranchOptions options{.at = given.Reference("--at").value_or(Ref()), .copy = given.Has("--copy")};
  call.output.Print(call.tables().CreateBranch(given.Text("NAME"), options));
}

void ListBranches(Invocation& call) { call.output.Print(call.tables().Branches()); }

void DiffBranch(Invocation& call) {
  const Arguments& given = call.arguments;
  const Table table = call.table();
  const DiffOptions options{.key = given.Has("--key") ? given.Names("--key") : table.Key(),
                            .summary = given.Has("--summary")};
  call.output.Print(table.DiffBranch(given.Text("NAME"), options),
                    {.view = options.summary ? View() : ChangesView(options.key)});
}

void MergeBranch(Invocation& call) {
  const Arguments& given = call.arguments;
  MergeOptions options{.checks = given.All("--check"),
                       .on_conflict = ConflictChoice(given),
                       .dry_run = given.Has("--dry-run"),
                       .on_conflicts = ConflictWriter(call)};
  TakeKeys(given, options.key, options.keys);
  PrintCounts(call, call.tables().MergeBranch(given.Text("NAME"), options),
              options.on_conflict == OnConflict::kFail);
}

void DropBranch(Invocation& call) {
  call.output.Print(call.tables().DropBranch(call.arguments.Text("NAME"), call.arguments.Has("--force")));
}

}  // namespace

CommandGroup BranchCommands() {
  return {"Try a change",
          {{"branch create",
            "Make a table on which to try a change, without copying data",
            {kTables,
             kBranchName,
             kAt,
             {"--copy", "", "Copy the data files, for every engine and against any vacuum"}},
            {"branch create /data/orders backfill", "branch create 'silver.*' release --copy"},
            CreateBranch},
           {"branch list",
            "List the branches, and how far each is ahead and behind",
            {kTables},
            {"branch list '*.*'"},
            ListBranches},
           {"branch diff",
            "Show the rows that a merge would bring",
            {kTable,
             kBranchName,
             {"--key", "A,B", "Columns that identify a row, to pair rows into updates", Parameter::kRepeated},
             {"--summary", "", "Only counts, per change type and per column"}},
            {"branch diff /data/orders backfill --key id --summary"},
            DiffBranch},
           {"branch merge",
            "Bring a branch's changes into the table, as one commit",
            {kTables,
             kBranchName,
             kKeys,
             {"--check", "QUERY", "Commit only if this query over the merged t holds", Parameter::kRepeated},
             {"--on-conflict", "fail|skip|force", "skip keeps the table's side, and force the branch's"},
             kConflictsFile,
             kDryRun},
            {"branch merge /data/orders backfill --key id --check 'min(total) >= 0'"},
            MergeBranch},
           {"branch drop",
            "Delete a branch",
            {kTables, kBranchName, {"--force", "", "Even if it has commits that are not merged"}},
            {"branch drop /data/orders backfill"},
            DropBranch}}};
}

}  // namespace upriver::cli
