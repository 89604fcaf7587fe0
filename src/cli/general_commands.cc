#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.h"
#include "cli/command.h"
#include "cli/demo.h"
#include "cli/interrupt.h"
#include "cli/shell.h"
#include "cli/ui.h"

namespace upriver::cli {
namespace {

std::string ReadScript(const std::string& path) {
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  std::string script;
  std::array<char, 1 << 16> buffer{};
  ssize_t size = -1;
  while (file >= 0 && (size = read(file, buffer.data(), buffer.size())) > 0)
    script.append(buffer.data(), size);
  const int cause = errno;
  close(file);
  ThrowIfInterrupted();
  if (size < 0) {
    throw Error(ErrorCode::kNotFound, Format("cannot read {}: {}", path, std::strerror(cause)),
                "give -f a local file of SQL statements");
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return script.starts_with(kByteOrderMark) ? script.substr(kByteOrderMark.size()) : script;
}

/// One row, with a string for each --param.
std::shared_ptr<arrow::RecordBatch> ParameterRow(const Properties& values) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const auto& [name, value] : values) {
    arrow::StringBuilder builder;
    if (!builder.Append(value).ok() || !builder.Finish(&columns.emplace_back()).ok() ||
        !columns.back()->ValidateFull().ok()) {
      throw UsageError(Format("the value of the parameter {} is not UTF-8", name));
    }
    fields.push_back(arrow::field(name, arrow::utf8()));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), 1, columns);
}

void Sql(Invocation& call) {
  const Arguments& given = call.arguments;
  given.ForbidBoth("STATEMENTS", "--file");
  given.ForbidBoth("--dry-run", "--at");
  const SqlOptions options{.parameters = ParameterRow(given.Pairs("--param")),
                           .dry_run = given.Has("--dry-run"),
                           .at = given.Reference("--at")};
  if (!given.Has("STATEMENTS") && !given.Has("--file") && isatty(STDIN_FILENO) != 0) {
    if (call.output.holds_one_result())
      throw UsageError("the shell prints only text; give it statements to save");
    return RunShell(call, options);
  }
  const std::string script = given.Has("STATEMENTS")
                                 ? given.Text("STATEMENTS")
                                 : ReadScript(given.Has("--file") ? given.Text("--file") : "-");
  if (!call.output.holds_one_result()) return RunStatements(call, script, options);
  call.output.Print(call.session.SqlWith(script, options));
}

}  // namespace

CommandGroup GeneralCommands() {
  return {"Start here",
          {{"demo",
            "Build a small table, break it, investigate and repair it",
            {{"DIR", "", "A new or empty folder for the table; by default a temporary one"}},
            {"demo", "demo ./accounts"},
            RunDemo,
            "text"},
           {"ui",
            "Look at tables, their history and their changes in a browser",
            {{"TABLES", "", "A table, or a pattern such as 'silver.*'; by default the whole warehouse"},
             {"--port", "N", "By default any free one"},
             {"--no-open", "", "Only print the address"},
             {"--allow-changes", "", "Let the page apply the repairs that it plans"},
             {"--time-limit", "DURATION", "For each request; by default 10 minutes"}},
            {"ui /data/orders", "ui 's3://lake/gold/*' --allow-changes",
             "ui --warehouse /data/warehouse --port 8080 --no-open"},
            RunUi,
            "text"},
           {"sql",
            "Run Spark SQL statements, or open a shell",
            {{"STATEMENTS", "", "Separated by semicolons; with none, stdin or a shell"},
             {"-f,--file", "FILE", "Read the statements from a file"},
             {"--param", "NAME=VALUE", "The value of :NAME, a string that is never read as SQL",
              Parameter::kRepeated},
             {"--at", "REF", "Read every table as of this time or tag, and change none"},
             {"--dry-run", "", "Give each statement's counts, and commit nothing"}},
            {"sql 'SELECT count(*) FROM delta.`/data/orders` VERSION AS OF 41'",
             "sql -f month_end.sql -o totals.csv", "sql -f fix.sql --param day=2026-08-01 --dry-run",
             "sql --warehouse /data/warehouse --at '2 hours ago'"},
            Sql}}};
}

}  // namespace upriver::cli
