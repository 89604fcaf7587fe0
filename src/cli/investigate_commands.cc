#include "cli/command.h"

namespace upriver::cli {
namespace {

constexpr Parameter kTo{"--to", "REF", "The last version; by default the latest"};
constexpr Parameter kKey{"--key", "A,B", "Columns that identify a row, to pair rows into updates",
                         Parameter::kRepeated};

Ref To(const Arguments& arguments) { return arguments.Reference("--to").value_or(Ref()); }

std::vector<std::string> KeyOf(const Invocation& call) {
  return call.arguments.Has("--key") ? call.arguments.Names("--key") : call.table().Key();
}

void Changes(Invocation& call) {
  const Arguments& given = call.arguments;
  const ChangesOptions options{.from = given.Text("--from"),
                               .to = given.Reference("--to"),
                               .key = KeyOf(call),
                               .follow = given.Has("--follow")};
  call.output.Print(call.table().Changes(options),
                    {.view = ChangesView(options.key), .follow = options.follow});
}

void Diff(Invocation& call) {
  const Arguments& given = call.arguments;
  const DiffOptions options{
      .from = given.Text("--from"), .to = To(given), .key = KeyOf(call), .summary = given.Has("--summary")};
  call.output.Print(call.table().Diff(options),
                    {.view = options.summary ? View() : ChangesView(options.key)});
}

void Blame(Invocation& call) {
  const BlameOptions options{.key = KeyOf(call), .where = call.arguments.Text("--where")};
  if (options.key.empty()) throw UsageError("--key is required");
  call.output.Print(call.table().Blame(options), {.view = ChangesView(options.key)});
}

void Bisect(Invocation& call) {
  const Arguments& given = call.arguments;
  given.ForbidBoth("--bad", "--check");
  if (!given.Has("--bad") && !given.Has("--check")) throw UsageError("--bad or --check is required");
  const BisectOptions options{.bad = given.Text("--bad"),
                              .check = given.Text("--check"),
                              .from = given.Reference("--from"),
                              .to = To(given)};
  call.output.Print(call.table().Bisect(options), {.view = HistoryView});
}

void Report(Invocation& call) {
  const Arguments& given = call.arguments;
  if (call.output.screen().is_terminal()) throw UsageError("a report is a web page", "give -o FILE.html");
  call.output.PrintDocument(
      call.table().Report({.from = given.Reference("--from"), .to = To(given), .key = given.Names("--key")}));
}

}  // namespace

CommandGroup InvestigateCommands() {
  return {
      "Find out what happened",
      {{"diff",
        "Show the rows that differ between two versions",
        {kTable,
         {"--from", "REF", "The version to compare from", Parameter::kRequired},
         {"--to", "REF", "The version to compare to; by default the latest"},
         kKey,
         {"--summary", "", "Only counts, per change type and per column"}},
        {"diff /data/orders --from 41 --to 42 --key id",
         "diff /data/orders --from yesterday --key id --summary"},
        Diff},
       {"changes",
        "List the row changes of each commit in a range",
        {kTable,
         {"--from", "REF", "The first commit; a time means the first at or after it", Parameter::kRequired},
         kTo,
         kKey,
         {"--follow", "", "Keep printing new commits until Ctrl-C"}},
        {"changes /data/orders --from 40 --to 42 --key id",
         "changes /data/orders --from latest --follow --format jsonl"},
        Changes},
       {"blame",
        "Show every change to chosen rows: when, by whom and how",
        {kTable,
         {"--key", "A,B", "Columns that identify a row; by default the property upriver.key",
          Parameter::kRepeated},
         {"--where", "EXPR", "Follow each key whose row ever matched this", Parameter::kRequired}},
        {"blame /data/orders --key id --where 'id = 7'"},
        Blame},
       {"bisect",
        "Find the commit at which a table went bad",
        {kTable,
         {"--bad", "EXPR", "A version is bad if any row matches this"},
         {"--check", "QUERY", "Or: it is bad if this query over t gives false"},
         {"--from", "REF", "A good version; by default the oldest readable"},
         {"--to", "REF", "A bad version; by default the latest"}},
        {"bisect /data/orders --bad 'total < 0'",
         "bisect /data/orders --check 'SELECT count(*) > 1000 FROM t' --from 10"},
        Bisect},
       {"report",
        "Write a self-contained HTML audit report",
        {kTable, {"--from", "REF", "The first version"}, kTo, kKey},
        {"report /data/orders --from 40 --to 42 --key id -o incident.html"},
        Report,
        "html"}}};
}

}  // namespace upriver::cli
