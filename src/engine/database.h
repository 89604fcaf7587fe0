#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/context.h"
#include "engine/duckdb_api.h"
#include "engine/scan_function.h"
#include "engine/spill_folder.h"

namespace upriver {

/// One in-memory DuckDB, which is loaded and opened by the first connection. Thread-safe. It belongs to the
/// process that made it.
class Database {
 public:
  explicit Database(ContextPtr context) : context_(std::move(context)) {}

  ScanFunction& scans() { return scans_; }
  bool is_open() const { return is_open_; }
  /// A connection that has every function of ours that `query` calls.
  duck::Owned<duck::Connection> Connect(const Zone& zone, std::string_view query);
  /// Never throws, as a table that stays costs no more than its memory.
  void DropTable(const std::string& name);

  /// Only for a database that has been connected to.
  const std::string& spill_folder() const { return spill_folder_->path(); }
  /// DuckDB measures the free disk space once. After this, the next connection has it measured again.
  void NoteFullDisk() { disk_was_full_ = true; }

 private:
  void Open();

  const ContextPtr context_;
  ScanFunction scans_;
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> disk_was_full_ = false;

  // Each of these needs those above it, and is destroyed before them.
  std::mutex mutex_;
  std::optional<SpillFolder> spill_folder_;
  duck::Owned<duck::Database> database_;
  duck::Owned<duck::Connection> connection_;  ///< For our own statements.
  std::string zone_;                          ///< What a new connection starts in.
  std::set<std::string> decimal_functions_;
};

/// Runs a statement for its effect alone, and ignores a failure.
void TryStatement(duck::Connection* connection, const char* statement);

}  // namespace upriver
