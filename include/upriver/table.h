#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "upriver/error.h"
#include "upriver/options.h"
#include "upriver/types.h"

namespace upriver {

class Engine;
class TableState;
struct TableHandle;

/// One version of a table. Immutable, cheap to copy, and safe to share between threads.
class Snapshot {
 public:
  Version version() const;
  Time timestamp() const;
  std::shared_ptr<arrow::Schema> schema() const;

  /// The rows, in this version's schema.
  Stream Scan(const ScanOptions& options = {}) const;
  /// The data files that may hold a row matching `where`. Reads only the log.
  Stream Files(const std::string& where = {}) const;

 private:
  friend class Table;
  Snapshot(std::shared_ptr<const TableState> state, std::shared_ptr<Engine> engine);

  std::shared_ptr<const TableState> state_;
  std::shared_ptr<Engine> engine_;
};

/// A table's location. It holds no version: each call sees the table as it then is. Cheap to copy, and safe
/// to share between threads. Each method gives the columns of the command of the same name; see
/// docs/commands.md.
class Table {
 public:
  const std::string& location() const;

  /// The version that `ref` names. For a table opened as `orders@v3`, `ref` must be left as the default.
  Snapshot At(const Ref& ref = {}) const;

  Stream History(std::optional<std::int64_t> limit = {}) const;
  Stream Detail() const;

  Stream Changes(const ChangesOptions& options) const;
  Stream Diff(const DiffOptions& options) const;
  Stream Blame(const BlameOptions& options) const;
  Stream Bisect(const BisectOptions& options) const;
  /// A self-contained HTML page.
  std::string Report(const ReportOptions& options = {}) const;

  Stream Restore(const Ref& to, const RestoreOptions& options = {}) const;
  Stream Revert(const Ref& commit, const RevertOptions& options = {}) const;

  Stream AddTag(const std::string& name, const Ref& at = {}) const;
  Stream DropTag(const std::string& name) const;
  Stream Tags() const;

  Stream Retention() const;
  Stream Vacuum(const VacuumOptions& options = {}) const;
  Stream Verify(const VerifyOptions& options = {}) const;
  Stream Optimize(const OptimizeOptions& options = {}) const;
  Stream Checkpoint() const;

 private:
  friend class Session;
  explicit Table(std::shared_ptr<const TableHandle> handle);

  std::shared_ptr<const TableHandle> handle_;
};

}  // namespace upriver
