#include "cli/command.h"

namespace upriver::cli {
namespace {

constexpr Parameter kProperty{"--property", "K=V", "A table property; may be repeated", Parameter::kRepeated};

void Write(Invocation& call) {
  const Arguments& given = call.arguments;
  given.ForbidBoth("--merge-schema", "--overwrite-schema");
  if (given.Has("--app-id") != given.Has("--batch")) throw UsageError("--app-id and --batch go together");
  const WriteOptions options{
      .mode = given.Text("--mode") == "overwrite" ? WriteMode::kOverwrite : WriteMode::kAppend,
      .partition_by = given.Names("--partition-by"),
      .properties = given.Pairs("--property"),
      .merge_schema = given.Has("--merge-schema"),
      .overwrite_schema = given.Has("--overwrite-schema"),
      .app_id = given.Text("--app-id"),
      .batch = given.Count("--batch")};
  const InputOptions input{.format = given.Text("--input-format"),
                           .delimiter = given.Text("--delimiter"),
                           .encoding = given.Text("--encoding"),
                           .decimal = given.Text("--decimal"),
                           .date_format = given.Text("--date-format"),
                           .skip = given.Count("--skip")};
  call.output.Print(call.session.WriteFiles(given.Text("TABLE"), given.All("FILE"), options, input));
}

void Clone(Invocation& call) {
  const Arguments& given = call.arguments;
  const CloneOptions options{.at = given.Reference("--at").value_or(Ref()),
                             .deep = given.Has("--deep"),
                             .properties = given.Pairs("--property")};
  call.output.Print(call.session.Clone(given.Text("SOURCE"), given.Text("TARGET"), options));
}

void Optimize(Invocation& call) {
  const OptimizeOptions options{.where = call.arguments.Text("--where"),
                                .zorder_by = call.arguments.Names("--zorder-by")};
  call.output.Print(call.table().Optimize(options));
}

void Checkpoint(Invocation& call) { call.output.Print(call.table().Checkpoint()); }

Command WriteCommand() {
  return {
      "write",
      "Load files into a table, creating it if need be",
      {kTable,
       {"FILE", "", "CSV, TSV, JSON, JSON Lines, Parquet or Arrow; - is stdin", Parameter::kOneOrMore},
       {"--mode", "append|overwrite", "By default append"},
       {"--partition-by", "A,B", "The partition columns of a new table", Parameter::kRepeated},
       kProperty,
       {"--merge-schema", "", "Add columns that the table lacks"},
       {"--overwrite-schema", "", "With --mode overwrite, replace the schema too"},
       {"--app-id", "ID", "With --batch, makes the write safe to repeat"},
       {"--batch", "N", "Skip the write if --app-id has committed N or a later one"},
       {"--input-format", "csv|tsv|json|jsonl|parquet|arrow", "If the file's name and content do not tell"},
       {"--delimiter", "CHAR", "Between the fields of CSV"},
       {"--encoding", "NAME", "Of text that is not UTF-8, such as windows-1252"},
       {"--decimal", "CHAR", "The decimal mark: . or ,"},
       {"--date-format", "FORMAT", "Such as %d/%m/%Y"},
       {"--skip", "N", "Lines above the header"}},
      {"write /data/orders january.csv february.csv --partition-by day",
       "write /data/orders all.parquet --mode overwrite -m 'Full reload'",
       "write /data/orders export.csv --decimal , --date-format %d.%m.%Y"},
      Write};
}

}  // namespace

CommandGroup ChangeCommands() {
  return {"Change a table",
          {WriteCommand(),
           {"clone",
            "Make a new table from a version of another",
            {{"SOURCE", "", "The table to clone", Parameter::kRequired},
             {"TARGET", "", "The new table", Parameter::kRequired},
             kAt,
             {"--deep", "", "Copy the data files instead of pointing at them"},
             kProperty},
            {"clone /data/orders /data/trial --at 41",
             "clone /data/orders s3://archive/orders-q1 --at q1-close --deep"},
            Clone},
           {"optimize",
            "Rewrite small files as large ones",
            {kTable,
             {"--where", "EXPR", "Only these partitions"},
             {"--zorder-by", "A,B", "Put rows with close values in the same files", Parameter::kRepeated}},
            {"optimize /data/orders",
             "optimize /data/orders --where \"day >= '2026-08-01'\" --zorder-by customer"},
            Optimize},
           {"checkpoint",
            "Write a checkpoint of the latest version",
            {kTable},
            {"checkpoint /data/orders"},
            Checkpoint}}};
}

}  // namespace upriver::cli
