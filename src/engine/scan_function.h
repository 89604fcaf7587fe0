#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/duckdb_api.h"
#include "engine/plan_filters.h"
#include "scan/source.h"

namespace upriver {

/// What the scans of one connection share with whoever runs its query.
class ScanRun {
 public:
  explicit ScanRun(ContextPtr context) : context_(std::move(context)) {}

  const ContextPtr& context() const { return context_; }
  /// Set before the query starts.
  std::map<std::int64_t, ScanNeeds> needs;
  /// Whether a source that the query names has a void column or field.
  std::atomic<bool> scans_void = false;
  /// Whether one is remote, or has so many rows that skipping is worth some more planning.
  std::atomic<bool> scans_much = false;

  /// For a `catch (...)` in code that DuckDB calls, which passes on no more than a message.
  void KeepCurrentException();
  void RethrowIfFailed() const;

  /// Keeps the state of a scan until `EndScans`. DuckDB would free it on any of its threads, and perhaps only
  /// after the query has ended, while the scan's own threads are still reading the source.
  void KeepScan(std::shared_ptr<void> scan);
  /// Stops the scans' threads. DuckDB's workers must have left the query.
  void EndScans();

 private:
  ContextPtr context_;
  mutable std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<std::shared_ptr<void>> scans_;
};

/// The table function `upriver_scan(id)`, through which DuckDB reads a `Source`. Thread-safe.
class ScanFunction {
 public:
  /// This must outlive the database.
  void Register(duck::Connection* connection);

  std::int64_t Add(SourcePtr source);
  void Remove(std::int64_t id);
  /// Null forgets the connection.
  void SetRun(duck::Connection* connection, std::shared_ptr<ScanRun> run);

 private:
  static void Bind(duck::BindInfo* info);

  std::mutex mutex_;
  std::int64_t last_id_ = 0;
  std::map<std::int64_t, SourcePtr> sources_;
  std::map<duck::Index, std::shared_ptr<ScanRun>> runs_;
};

}  // namespace upriver
