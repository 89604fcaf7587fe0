#pragma once

#include <mutex>
#include <string>

#include "base/context.h"
#include "engine/duckdb_api.h"
#include "engine/scan_function.h"

namespace upriver {

/// See engine/queries.h.
class Engine {
 public:
  explicit Engine(ContextPtr context) : context_(std::move(context)) {}
  Engine(const Engine&) = delete;
  ~Engine();

  ScanFunction& scans() { return scans_; }
  duck::Owned<duck::Connection> Connect(const Zone& zone);
  /// Never throws, as a table that stays costs no more than its memory.
  void DropTable(const std::string& name);

 private:
  void Open();

  const ContextPtr context_;
  ScanFunction scans_;

  std::mutex mutex_;
  std::string spill_folder_;
  duck::Owned<duck::Database> database_;
  duck::Owned<duck::Connection> connection_;  ///< For our own statements.
  std::string zone_;                          ///< What a new connection starts in.
};

}  // namespace upriver
