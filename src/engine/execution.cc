#include "engine/execution.h"

#include <arrow/array/array_binary.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>

#include <condition_variable>
#include <filesystem>

#include "base/status.h"
#include "base/text.h"
#include "dialect/translate.h"

namespace upriver {
namespace {

using duck::Api;

constexpr std::string_view kInterrupted = "INTERRUPT Error";
constexpr std::string_view kOutOfMemory = "Out of Memory Error: ";

/// DuckDB polls nothing of ours during a long sort or join, so another thread must interrupt it.
void InterruptWhenCancelled(const std::stop_token& stop, const Context& context,
                            duck::Connection* connection) {
  constexpr std::chrono::milliseconds kPollInterval(50);
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, kPollInterval, [&] { return stop.stop_requested(); })) {
    if (context.cancelled()) Api().interrupt(connection);
  }
}

/// The cause, if DuckDB failed to write to the spill folder. It calls a nearly full disk a lack of memory.
std::optional<std::string> SpillFailure(std::string_view message, const std::string& folder) {
  if (message.starts_with(kOutOfMemory) && message.find("max_temp_directory_size") != std::string::npos) {
    return "its disk is full";
  }
  const std::string_view line = message.substr(0, message.find('\n'));
  if (!line.starts_with("IO Error") || line.find(folder) == std::string::npos) return std::nullopt;
  // The line ends with the operating system's words, such as "No space left on device".
  return std::string(Trim(line.substr(line.rfind(':') + 1)));
}

/// False if the query failed. While other threads have all the tasks, DuckDB's own loop would spin, and so
/// take a core from those that decode.
bool WorkUntilReady(duck::Pending* pending) {
  constexpr int kTriesBeforeSleep = 200;
  constexpr std::chrono::microseconds kSleep(100);
  for (int idle = 0;;) {
    const duck::PendingState state = Api().pending_execute_task(pending);
    if (state == duck::PendingState::kReady) return true;
    if (state == duck::PendingState::kError) return false;
    idle = state == duck::PendingState::kNoTasks ? std::min(idle + 1, kTriesBeforeSleep) : 0;
    if (idle == kTriesBeforeSleep) std::this_thread::sleep_for(kSleep);
  }
}

}  // namespace

Execution::Execution(std::shared_ptr<Database> database, const ContextPtr& context, const std::string& query,
                     const std::string& select, const char* setting)
    : database_(std::move(database)), query_(query), run_(std::make_shared<ScanRun>(context)) {
  context->ThrowIfCancelled();
  if (query.find('\0') != std::string::npos) {
    throw Error(ErrorCode::kSql, "a name in the query holds a NUL character");
  }
  connection_ = database_->Connect(context->zone(), query);
  if (setting != nullptr) TryStatement(connection_.get(), setting);
  if (select.find(kScanFunction) != std::string::npos) {
    needs_ = std::async(context->threads() > 1 ? std::launch::async : std::launch::deferred,
                        [this, select] { return NeedsOf(select); });
  }
  database_->scans().SetRun(connection_.get(), run_);
  duck::Prepared* prepared = nullptr;
  const duck::State state = Api().prepare(connection_.get(), query.c_str(), &prepared);
  prepared_.reset(prepared);
  if (state == duck::State::kSuccess) return;
  database_->scans().SetRun(connection_.get(), nullptr);
  Fail(Api().prepare_error(prepared));
}

Execution::~Execution() {
  Stop();
  database_->scans().SetRun(connection_.get(), nullptr);
}

void Execution::Stop() {
  watcher_ = {};
  if (std::exchange(is_started_, false)) {
    Api().interrupt(connection_.get());
    // Closing the connection is not enough: while an exception unwinds the stack, DuckDB frees the query
    // without waiting for its workers. It always waits for them before the next statement, even an empty one.
    TryStatement(connection_.get(), "");
  }
  run_->EndScans();
}

void Execution::Fail(const char* message) const {
  run_->RethrowIfFailed();
  const std::string_view text = message != nullptr ? message : "the query failed";
  if (text.starts_with(kInterrupted)) throw Error(ErrorCode::kCancelled, "cancelled");
  if (const auto cause = SpillFailure(text, database_->spill_folder())) {
    database_->NoteFullDisk();
    const std::string parent = std::filesystem::path(database_->spill_folder()).parent_path();
    throw Error(ErrorCode::kStorage,
                Format("cannot spill the query's rows to the temporary folder {}: {}", parent, *cause),
                "set TMPDIR to a folder that has more room, or raise --memory-limit so that less is spilled");
  }
  if (text.starts_with(kOutOfMemory)) {
    const std::string cause = Split(text.substr(kOutOfMemory.size()), '\n')[0];
    throw Error(ErrorCode::kSql, Format("the query ran out of memory: {}", cause),
                "raise --memory-limit, or lower --threads");
  }
  if (text.starts_with(Format("Catalog Error: Table with name {}", kKeptRowsPrefix))) {
    throw Error(ErrorCode::kSql,
                "the query reads rows that the session was given before this process was forked",
                "give the rows, and create any view of them, again in this process");
  }
  throw Error(ErrorCode::kSql, UserMessage(text));
}

void Execution::FailInStream(const char* message) {
  run_->RethrowIfFailed();
  if (!std::string_view(message).starts_with(kInterrupted)) Fail(message);
  run_->context()->ThrowIfCancelled();
  // Once rows are flowing, DuckDB 1.5.1 reports a failure on one of its threads as an interruption, and drops
  // the cause. A run that returns no rows keeps it.
  Stop();
  Execution(database_, run_->context(), "EXPLAIN ANALYZE " + query_, query_).Start();
  throw Error(ErrorCode::kSql, "the query failed part of the way through, but not when run again to find why",
              "it may have run short of memory or disk space; try again");
}

void Execution::FailOn(duck::ErrorData* error) const {
  if (error != nullptr) Fail(Api().error_data_message(duck::Owned<duck::ErrorData>(error).get()));
}

ArrowSchemaPtr Execution::schema() {
  if (schema_) return schema_;
  std::vector<duck::Owned<duck::LogicalType>> owned_types;
  std::vector<duck::Owned<const char>> owned_names;
  std::vector<duck::LogicalType*> types;
  std::vector<const char*> names;
  for (duck::Index i = 0; i < Api().prepared_statement_column_count(prepared_.get()); ++i) {
    types.push_back(
        owned_types.emplace_back(Api().prepared_statement_column_logical_type(prepared_.get(), i)).get());
    names.push_back(owned_names.emplace_back(Api().prepared_statement_column_name(prepared_.get(), i)).get());
  }
  duck::ArrowOptions* options = nullptr;
  Api().connection_get_arrow_options(connection_.get(), &options);
  arrow_options_.reset(options);
  ArrowSchema exported{};
  FailOn(Api().to_arrow_schema(options, types.data(), names.data(), types.size(), &exported));
  return schema_ = Unwrap(arrow::ImportSchema(&exported), "return the query's columns", ErrorCode::kSql);
}

std::string Execution::OnlyText() {
  Execute();
  return static_cast<const arrow::StringArray&>(*Fetch()->column(0)).GetString(0);
}

std::string Execution::TextOf(const std::string& query) const {
  return Execution(database_, run_->context(), query).OnlyText();
}

std::map<std::int64_t, ScanNeeds> Execution::NeedsOf(const std::string& select) const {
  const std::string query =
      Format("SELECT json_serialize_plan({}, optimize := true)::VARCHAR", QuoteString(select));
  Execution first(database_, run_->context(), query);
  auto needs = NeedsOfPlan(first.OnlyText());
  if (!needs.empty() || !first.run_->scans_much) return needs;
  // For many a join, DuckDB 1.5.1 trips over column types that its optimiser left out of date. This has it
  // copy the plan, which drops them. That takes as long as reading a small table.
  return NeedsOfPlan(Execution(database_, run_->context(), query, {}, "PRAGMA verify_serializer").OnlyText());
}

void Execution::Start() {
  const ContextPtr& context = run_->context();
  if (needs_.valid()) run_->needs = needs_.get();
  if (context->options().cancelled) {
    watcher_ = std::jthread([this](const std::stop_token& stop) {
      InterruptWhenCancelled(stop, *run_->context(), connection_.get());
    });
  }
  Execute();
}

void Execution::Execute() {
  schema();
  is_started_ = true;
  duck::Pending* made = nullptr;
  const duck::State state = Api().pending_prepared_streaming(prepared_.get(), &made);
  const duck::Owned<duck::Pending> pending(made);
  if (state != duck::State::kSuccess || !WorkUntilReady(made)) Fail(Api().pending_error(made));
  result_.reset(new duck::Result{});
  if (Api().execute_pending(made, result_.get()) != duck::State::kSuccess)
    Fail(Api().result_error(result_.get()));
}

Batch Execution::Fetch() {
  run_->context()->ThrowIfCancelled();
  const duck::Owned<duck::Chunk> chunk(Api().fetch_chunk(*result_));
  if (!chunk) {
    if (const char* message = Api().result_error(result_.get())) FailInStream(message);
    return nullptr;
  }
  ArrowArray exported{};
  FailOn(Api().data_chunk_to_arrow(arrow_options_.get(), chunk.get(), &exported));
  return Unwrap(arrow::ImportRecordBatch(&exported, schema_));
}

}  // namespace upriver
