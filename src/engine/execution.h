#pragma once

#include <future>
#include <memory>
#include <string>
#include <thread>

#include "engine/database.h"

namespace upriver {

/// Starts the name of each table in which a `Queries` keeps rows.
inline constexpr std::string_view kKeptRowsPrefix = "upriver_rows_";

/// One query on a connection of its own. Its result has the types that DuckDB gives it.
/// However the query ends, no thread is still working on it once the destructor returns.
class Execution {
 public:
  /// Parses and binds the query. The plan of `select`, a part of the query, decides what scans skip, and is
  /// worked out meanwhile on another thread. `setting` is a statement that runs first.
  Execution(std::shared_ptr<Database> database, const ContextPtr& context, const std::string& query,
            const std::string& select = {}, const char* setting = nullptr);
  Execution(const Execution&) = delete;
  ~Execution();

  ArrowSchemaPtr schema();
  /// Runs until the first rows are ready.
  void Start();
  /// Null at the end.
  Batch Fetch();

  const std::string& query() const { return query_; }
  bool scans_void() const { return run_->scans_void; }
  /// The value of another query, which gives one string.
  std::string TextOf(const std::string& query) const;
  /// What a part of the query needs of each source that it scans.
  std::map<std::int64_t, ScanNeeds> NeedsOf(const std::string& select) const;

 private:
  /// Starts without looking at the plan.
  void Execute();
  /// Runs a query that gives one string.
  std::string OnlyText();
  /// Ends the query, and waits for every thread that works on it.
  void Stop();
  [[noreturn]] void Fail(const char* message) const;
  [[noreturn]] void FailInStream(const char* message);
  void FailOn(duck::ErrorData* error) const;

  std::shared_ptr<Database> database_;
  std::string query_;
  std::shared_ptr<ScanRun> run_;
  duck::Owned<duck::Connection> connection_;
  duck::Owned<duck::ArrowOptions> arrow_options_;
  duck::Owned<duck::Prepared> prepared_;
  duck::Owned<duck::Result> result_;
  ArrowSchemaPtr schema_;
  bool is_started_ = false;
  std::jthread watcher_;
  /// Last, so that its thread ends before the members that it reads.
  std::future<std::map<std::int64_t, ScanNeeds>> needs_;
};

}  // namespace upriver
