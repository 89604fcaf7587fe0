#include "cli/command.h"

namespace upriver::cli {
namespace {

Snapshot SnapshotOf(const Invocation& call) {
  return call.table().At(call.arguments.Reference("--at").value_or(Ref()));
}

void History(Invocation& call) {
  const Arguments& given = call.arguments;
  const HistoryOptions options{.since = given.Reference("--since"),
                               .until = given.Reference("--until"),
                               .where = given.Text("--where"),
                               .stats = given.Has("--stats"),
                               .limit = given.Count("--limit")};
  call.output.Print(call.tables().SearchHistory(options), {.view = HistoryView});
}

void Detail(Invocation& call) { call.output.Print(call.tables().Detail()); }

void Files(Invocation& call) { call.output.Print(SnapshotOf(call).Files(call.arguments.Text("--where"))); }

void Read(Invocation& call) {
  const ScanOptions options{.columns = call.arguments.Names("--columns"),
                            .where = call.arguments.Text("--where"),
                            .limit = call.arguments.Count("--limit")};
  call.output.Print(SnapshotOf(call).Scan(options));
}

}  // namespace

CommandGroup ReadCommands() {
  return {
      "Look at a table",
      {{"history",
        "List the commits, newest first",
        {kTables,
         {"--since", "REF", "The first commit; a time means the first at or after it"},
         {"--until", "REF", "The last commit"},
         {"--where", "EXPR", "A condition on the columns, with those of --stats, and the writer's own keys"},
         {"--stats", "", "Add the rows inserted, updated and deleted, schema changes and all of commitInfo"},
         {"--limit", "N", "Only the newest N of each table"}},
        {"history /data/orders --limit 10",
         "history 'silver.*' --since 'last week' --where 'rows_deleted > 0'",
         "history s3://lake/orders -o history.csv"},
        History},
       {"detail",
        "Show a table's size, partitioning, properties and features",
        {kTables},
        {"detail /data/orders", "detail sales_db.sales --format json"},
        Detail},
       {"files",
        "List the data files of a version, reading only the log",
        {kTable, kAt, {"--where", "EXPR", "Only files that may hold a matching row"}},
        {"files /data/orders --at 42", "files /data/orders --where \"day = '2026-08-01'\""},
        Files},
       {"read",
        "Print the rows of a version",
        {kTable,
         kAt,
         {"--columns", "A,B", "Only these columns", Parameter::kRepeated},
         {"--where", "EXPR", "Only rows that match this Spark SQL condition"},
         {"--limit", "N", "At most N rows"}},
        {"read /data/orders --at '2 hours ago' --where 'id = 7'",
         "read /data/orders@v42 --columns id,total --limit 10",
         "read /data/orders --at '2026-03-31 23:59:59' -o q1.parquet"},
        Read}}};
}

}  // namespace upriver::cli
