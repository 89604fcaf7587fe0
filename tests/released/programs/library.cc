// Uses every name in the public headers of upriver 0.1.0. Its argument is the URL of a Unity Catalog.
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <upriver/error.h>
#include <upriver/options.h>
#include <upriver/session.h>
#include <upriver/table.h>
#include <upriver/types.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iostream>
#include <set>
#include <type_traits>

using namespace upriver;
using namespace std::chrono_literals;

static_assert(std::is_same_v<Version, std::int64_t>);
static_assert(std::is_same_v<Time, std::chrono::sys_time<std::chrono::milliseconds>>);
static_assert(std::is_same_v<Properties, std::map<std::string, std::string>>);
static_assert(std::is_same_v<Stream, std::shared_ptr<arrow::RecordBatchReader>>);
static_assert(std::is_base_of_v<std::runtime_error, Error>);

namespace {

const std::map<ErrorCode, std::string> kCodes = {
    {ErrorCode::kInvalidArgument, "invalid argument"},
    {ErrorCode::kNotFound, "not found"},
    {ErrorCode::kAlreadyExists, "already exists"},
    {ErrorCode::kVersionUnavailable, "version unavailable"},
    {ErrorCode::kCorrupt, "corrupt"},
    {ErrorCode::kUnsupported, "unsupported"},
    {ErrorCode::kSql, "sql"},
    {ErrorCode::kConstraint, "constraint"},
    {ErrorCode::kDenied, "denied"},
    {ErrorCode::kConflict, "conflict"},
    {ErrorCode::kCommitUnknown, "commit unknown"},
    {ErrorCode::kStorage, "storage"},
    {ErrorCode::kCancelled, "cancelled"},
    {ErrorCode::kInternal, "internal"},
};

/// Prints the result's columns, and then the values in those `shown`, which must be the same in every run.
void Show(const std::string& label, const Stream& stream, const std::vector<std::string>& shown = {}) {
  std::cout << label << ':';
  for (const auto& field : stream->schema()->fields()) std::cout << ' ' << field->name();
  std::cout << '\n';
  std::multiset<std::string> rows;
  while (const std::shared_ptr<arrow::RecordBatch> batch = Next(stream)) {
    for (std::int64_t i = 0; i < batch->num_rows() && !shown.empty(); ++i) {
      std::string row;
      for (const std::string& name : shown) {
        row += "  " + batch->GetColumnByName(name)->GetScalar(i).ValueOrDie()->ToString();
      }
      rows.insert(row);
    }
  }
  for (const std::string& row : rows) std::cout << row << '\n';
}

void Fails(const std::string& label, const std::function<void()>& call) {
  try {
    call();
    std::cout << label << ": no error\n";
  } catch (const Error& error) {
    std::cout << label << ": " << kCodes.at(error.code()) << '\n';
  }
}

/// Leaves `orders`, in which version 1 is a bad update and version 2 a good append.
void Write(const Session& session) {
  const WriteOptions first{.mode = WriteMode::kAppend,
                           .partition_by = {"city"},
                           .properties = {{"team", "sales"}},
                           .merge_schema = false,
                           .overwrite_schema = false,
                           .app_id = "loader",
                           .batch = 1};
  const std::string rows = "SELECT * FROM VALUES (1, 'Oslo', 10), (2, 'Rome', 20) AS v(id, city, total)";
  Show("write", session.Write("orders", session.Sql(rows), first), {"version"});
  Show("the same batch", session.Write("orders", session.Sql(rows), first));
  Show("update", session.Sql("UPDATE orders SET total = -1 WHERE id = 2"), {"num_affected_rows"});
  std::ofstream("more.csv") << "id,city,total\n3,Oslo,30\n";
  Show("write files", session.WriteFiles("orders", {"more.csv"}), {"version"});

  Show("write plainly", session.Write("./other", session.Sql("SELECT 1 AS a")));
  Show("merge schema", session.Write("./other", session.Sql("SELECT 2 AS b"), {.merge_schema = true}));
  std::ofstream("export.txt") << "a title\nname|price|day\nZo\xEB|1,5|01/02/2026\n";
  const InputOptions input{.format = "csv",
                           .delimiter = "|",
                           .encoding = "windows-1252",
                           .decimal = ",",
                           .date_format = "%d/%m/%Y",
                           .skip = 1};
  session.WriteFiles("./other", {"export.txt"}, {.mode = WriteMode::kOverwrite, .overwrite_schema = true},
                     input);
  Show("overwritten", session.Open("./other").At().Scan(), {"name", "price", "day"});

  session.Sql("SELECT 1 AS a; SELECT 2 AS b", [](const Stream& result) { Show("each", result); });
}

void Look(const Session& session, const Table& table) {
  const Snapshot snapshot = table.At(1);
  const Time committed = snapshot.timestamp();
  const std::shared_ptr<arrow::Schema> schema = snapshot.schema();
  std::cout << "location: " << table.location().ends_with("/warehouse/orders") << '\n';
  std::cout << "columns: " << schema->num_fields() << '\n';
  for (const Ref& ref : {Ref(), Ref(0), Ref(committed), Ref("latest~2"), Ref(std::string("v1"))}) {
    std::cout << "ref " << ref.value.index() << ": " << table.At(ref).version() << '\n';
  }
  std::cout << "pinned: " << session.Open("orders@v1").At().version() << '\n';
  Show("scan", snapshot.Scan(), {"id", "city", "total"});
  Show("scan some", snapshot.Scan(ScanOptions{.columns = {"id"}, .where = "total < 0", .limit = 5}), {"id"});
  Show("files", snapshot.Files());
  Show("some files", snapshot.Files("city = 'Rome'"), {"deleted_rows"});
  Show("history", table.History(), {"version", "operation"});
  Show("recent history", table.History(1), {"version", "userMetadata"});
  Show("detail", table.Detail(), {"format", "numFiles"});
}

void Investigate(const Table& table) {
  Show("changes", table.Changes(ChangesOptions{.from = 1, .to = 2, .key = {"id"}, .follow = true}),
       {"id", "total", "_change_type", "_commit_version"});
  Show("diff", table.Diff(DiffOptions{.from = 0, .to = 1, .key = {"id"}, .summary = false}),
       {"id", "total", "_change_type"});
  Show("summary", table.Diff({.from = 0, .summary = true}), {"change", "rows"});
  Show("blame", table.Blame(BlameOptions{.key = {"id"}, .where = "id = 2"}), {"total", "_operation"});
  Show("bisect", table.Bisect(BisectOptions{.bad = "total < 0", .from = 0, .to = 2}), {"version"});
  Show("bisect by query", table.Bisect({.check = "SELECT count(*) < 3 FROM t"}), {"version"});
  for (const std::string& page :
       {table.Report(), table.Report(ReportOptions{.from = 0, .to = 1, .key = {"id"}})}) {
    std::cout << "report: " << (page.find("<html") != std::string::npos) << '\n';
  }
}

void Repair(const Session& session, const Table& table) {
  const std::vector<std::string> counts = {"num_reverted_rows", "num_conflicting_rows"};
  session.Sql("UPDATE orders SET total = -2 WHERE id = 2");
  Fails("revert", [&] { table.Revert(1, {.key = {"id"}, .on_conflict = OnConflict::kFail}); });
  Show("skip",
       table.Revert(1, RevertOptions{.key = {"id"}, .dry_run = true, .on_conflict = OnConflict::kSkip}),
       counts);
  Show("force", table.Revert(1, {.key = {"id"}, .on_conflict = OnConflict::kForce}), counts);
  Show("revert an append", table.Revert(2), counts);
  Show("repaired", table.At().Scan(), {"id", "total"});
  Show("dry restore", table.Restore(1, RestoreOptions{.dry_run = true}));
  Show("restore", table.Restore(2), {"num_of_files_after_restore"});
  Show("clone", session.Clone("orders", "./shallow"), {"num_copied_files"});
  Show("deep clone",
       session.Clone("orders", "./deep", CloneOptions{.at = 0, .deep = true, .properties = {{"k", "v"}}}),
       {"num_copied_files"});
  Show("optimize some", table.Optimize(OptimizeOptions{.where = "city = 'Oslo'", .zorder_by = {"id"}}));
  Show("optimize", table.Optimize());
  Show("checkpoint", table.Checkpoint(), {"version"});
}

void Keep(const Table& table) {
  Show("tag", table.AddTag("newest"), {"name", "version"});
  Show("tag a version", table.AddTag("first", 0), {"name", "version"});
  Show("drop a tag", table.DropTag("newest"));
  Show("tags", table.Tags(), {"version", "readable"});
  Show("retention", table.Retention());
  Show("vacuum", table.Vacuum(), {"path"});
  Show("dry vacuum",
       table.Vacuum(VacuumOptions{.retain = 0ms, .dry_run = true, .force = true, .unlock = false}));
  Show("unlock", table.Vacuum({.unlock = true}), {"path"});
  Show("verify", table.Verify(), {"problem"});
  Show("verify a version", table.Verify(VerifyOptions{.at = 0, .all = false, .deep = true}), {"problem"});
  Show("verify all", table.Verify({.all = true}), {"problem"});
}

void Refuse(const Session& session, const Table& table) {
  const Error made(ErrorCode::kStorage, "cause", "next step");
  std::cout << made.what() << ", " << made.hint() << Error(ErrorCode::kInternal, "").hint() << '\n';
  Fails("a bad zone", [] { Session({.timezone = "Nowhere/Land"}); });
  Fails("no table", [&] { session.Open("absent").At(); });
  Fails("a taken tag", [&] { table.AddTag("first"); });
  Fails("no version", [&] { table.At(99); });
  Fails("bad SQL", [&] { session.Sql("SELECT FROM"); });
  Fails("a broken rule", [&] { session.Sql("ALTER TABLE orders ADD CONSTRAINT c CHECK (total > 99)"); });
  Fails("read only", [] { Session({.read_only = true}).Sql("DELETE FROM orders WHERE id = 1"); });
  Fails("cancelled",
        [] { Session({.cancelled = [] { return true; }}).Sql("DELETE FROM orders WHERE id = 1"); });
}

}  // namespace

int main(int, char** words) {
  std::atomic<bool> noted = false;
  std::atomic<bool> advanced = false;
  const Options options{.timezone = "Europe/Paris",
                        .clock = Clock::kAuto,
                        .warehouse = "warehouse",
                        .catalog = "",
                        .storage_options = {{"max_retries", "1"}},
                        .threads = 2,
                        .memory_limit_bytes = 1 << 30,
                        .read_only = false,
                        .message = "From C++",
                        .on_notice =
                            [&](Severity severity, const std::string&) {
                              if (severity == Severity::kNote || severity == Severity::kWarning) noted = true;
                            },
                        .on_progress =
                            [&](const Progress& progress) {
                              if (!progress.activity.empty() && progress.done >= 0 && progress.total >= 0)
                                advanced = true;
                            },
                        .cancelled = [] { return false; }};
  const Session session(options);
  Write(session);
  const Table table = session.Open("orders");
  Look(session, table);
  Investigate(table);
  Repair(session, table);
  Keep(table);
  Refuse(session, table);
  std::cout << "callbacks: " << noted << ' ' << advanced << '\n';
  for (const Clock clock : {Clock::kFile, Clock::kRecorded}) {
    std::cout << "clock: " << Session({.clock = clock}).Open("orders").At().version() << '\n';
  }
  Show("catalog", Session({.catalog = words[1]}).Sql("SHOW TABLES"), {"tableName"});
  std::cout << "version: " << std::ranges::count(std::string(LibraryVersion()), '.') << " dots\n";
}
