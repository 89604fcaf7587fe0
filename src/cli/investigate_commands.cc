#include <utility>

#include "base/stream.h"
#include "base/text.h"
#include "base/time.h"
#include "cli/command.h"

namespace upriver::cli {
namespace {

constexpr Parameter kTo{"--to", "REF", "The last version; by default the latest"};
constexpr Parameter kKey{"--key", "A,B", "Columns that identify a row, to pair rows into updates",
                         Parameter::kRepeated};

Ref To(const Arguments& arguments) { return arguments.Reference("--to").value_or(Ref()); }

std::vector<std::string> KeyOf(const Invocation& call, const Table& table) {
  return call.arguments.Has("--key") ? call.arguments.Names("--key") : table.Key();
}

void Changes(Invocation& call) {
  const Arguments& given = call.arguments;
  const Table table = call.table();
  const ChangesOptions options{.from = given.Text("--from"),
                               .to = given.Reference("--to"),
                               .key = KeyOf(call, table),
                               .follow = given.Has("--follow")};
  call.output.Print(table.Changes(options), {.view = ChangesView(options.key), .follow = options.follow});
}

/// Passes on the rows of a diff, and sets `differs` at one that shows a difference.
Stream NotingDifference(const Stream& rows, bool is_summary, bool& differs) {
  return MakeStream(rows->schema(), [rows, is_summary, &differs] {
    Batch batch = Next(rows);
    for (std::int64_t row = 0; batch && row < batch->num_rows() && !differs; ++row) {
      differs = !is_summary || TextOf(*batch, "rows", row, {}) != "0";
    }
    return batch;
  });
}

void Diff(Invocation& call) {
  const Arguments& given = call.arguments;
  given.ForbidBoth("--summary", "--limit");
  if (!given.Has("--from") && !given.Has("OTHER"))
    throw UsageError("--from is required, unless OTHER is given");
  const Table table = call.table();
  DiffOptions options{.from = given.Reference("--from").value_or(Ref()),
                      .to = To(given),
                      .key = KeyOf(call, table),
                      .summary = given.Has("--summary"),
                      .where = given.Text("--where"),
                      .columns = given.Names("--columns"),
                      .ignore = given.Names("--ignore"),
                      .limit = given.Count("--limit")};
  // With no row to show, one is still needed to tell whether any differs.
  const bool only_asks = options.limit == 0 && given.Has("--exit-code");
  if (only_asks) options.limit = 1;
  Stream rows;
  if (given.Has("OTHER")) {
    const Table other = call.session.Open(given.Text("OTHER"));
    if (options.key.empty()) options.key = other.Key();
    rows = table.Diff(other, options);
  } else {
    rows = table.Diff(options);
  }
  bool differs = false;
  rows = NotingDifference(rows, options.summary, differs);
  if (only_asks) rows = StreamOf(rows->schema(), {Collect(rows)->Slice(0, 0)});
  const View view = ChangesView(options.key, {.is_brief = !options.limit});
  call.output.Print(rows, {.view = options.summary ? View() : view});
  if (differs && given.Has("--exit-code")) call.exit_code = kFailed;
}

void Check(Invocation& call) {
  const Arguments& given = call.arguments;
  CheckOptions options{.since = given.Reference("--since"),
                       .deep = given.Has("--deep"),
                       .keys = given.NamesByTable("--key", given.Text("TABLES"))};
  if (auto for_all = options.keys.extract("")) options.key = std::move(for_all.mapped());
  if (call.output.Print(call.tables().Check(options), {.view = CheckView}) > 0) call.exit_code = kFailed;
}

void Show(Invocation& call) {
  const Table table = call.table();
  ShowOptions options{.key = KeyOf(call, table)};
  options.limit = call.arguments.Count("--limit").value_or(options.limit);
  call.output.Print(table.Show(call.arguments.Reference("REF").value_or(Ref()), options),
                    {.view = ShowView(options.key), .is_page = true});
}

void Trend(Invocation& call) {
  const Arguments& given = call.arguments;
  const TrendOptions options{.where = given.Text("--where"),
                             .from = given.Reference("--from"),
                             .to = To(given),
                             .every = ParseDuration(given.Text("--every"))};
  if (given.Has("--every") && !options.every) {
    throw UsageError(Format("--every cannot be '{}'", given.Text("--every")),
                     "give a period such as '1 day' or 6h");
  }
  call.output.Print(call.table().Trend(given.Text("AGGREGATES"), options), {.view = TrendView});
}

void RowHistory(Invocation& call) {
  const Arguments& given = call.arguments;
  call.output.Print(call.table().TableHistory(
      {.from = given.Reference("--from"), .to = To(given), .key = given.Names("--key")}));
}

void Blame(Invocation& call) {
  const bool is_brief = call.output.shows_views() && !call.arguments.Has("--full");
  const Table table = call.table();
  const BlameOptions options{.key = KeyOf(call, table),
                             .where = call.arguments.Text("--where"),
                             .messages = is_brief || call.arguments.Has("--full")};
  if (options.key.empty()) throw UsageError("--key is required");
  call.output.Print(
      table.Blame(options),
      {.view = is_brief ? BlameView(options.key) : ChangesView(options.key, {.whole_rows = true})});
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
      {{"check",
        "Find the commits that are unlike the earlier ones of their kind",
        {kTables,
         {"--since", "REF", "The first commit to judge; a time means the first at or after it"},
         {"--deep", "", "Also read the rows that each commit changed"},
         {"--key", "A,B", "Columns that identify a row; TABLE=A,B for one table of a set",
          Parameter::kRepeated}},
        {"check '*.*' --since 'last week'", "check /data/orders --since latest --deep --key id"},
        Check},
       {"show",
        "Show one commit: who, when, why and what it changed",
        {kTable,
         {"REF", "", "The commit; by default the latest"},
         kKey,
         {"--limit", "N", "Show the first N changes; by default 10"}},
        {"show /data/orders 42 --key id"},
        Show},
       {"trend",
        "Give aggregates at each version, with a chart",
        {kTable,
         {"AGGREGATES", "", "A select list, such as 'sum(total) AS revenue, count(*)'", Parameter::kRequired},
         {"--where", "EXPR", "Only rows that match this Spark SQL condition"},
         {"--from", "REF", "The first version; by default the oldest readable"},
         kTo,
         {"--every", "DURATION", "Only the last version of each such period"}},
        {"trend /data/orders 'sum(total) AS revenue, count(*)' --from 'last month' --every '1 day'"},
        Trend},
       {"diff",
        "Show the rows that differ between two versions, or two tables",
        {kTable,
         {"OTHER", "", "Another table to compare to"},
         {"--from", "REF", "The version to compare from; with OTHER, by default the latest"},
         {"--to", "REF", "The version to compare to, of OTHER if given; by default the latest"},
         kKey,
         {"--summary", "", "Only counts, per change type and per column"},
         {"--where", "EXPR", "Only changes whose row matches, before or after"},
         {"--columns", "A,B", "Compare only these columns, and the key", Parameter::kRepeated},
         {"--ignore", "A,B", "Compare all but these columns", Parameter::kRepeated},
         {"--limit", "N", "At most N changes; by default a terminal shows about 100 lines"},
         {"--exit-code", "", "Exit 1 if any row differs"}},
        {"diff /data/orders --from 41 --to 42 --key id",
         "diff /data/orders --from yesterday --key id --summary",
         "diff /data/orders /staging/orders --ignore loaded_at --exit-code"},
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
         {"--where", "EXPR", "Follow each key whose row ever matched this", Parameter::kRequired},
         {"--full", "", "Whole rows on a terminal too, and the column _message"}},
        {"blame /data/orders --key id --where 'id = 7'"},
        Blame},
       {"table-history",
        "Give each state of each row, with when it held",
        {kTable,
         {"--from", "REF", "The first version; by default the oldest readable"},
         kTo,
         {"--key", "A,B", "Columns that identify a row, by which the states are ordered",
          Parameter::kRepeated}},
        {"table-history /data/customers --key id -o customers_scd.parquet"},
        RowHistory},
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
