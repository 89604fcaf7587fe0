#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "upriver/error.h"
#include "upriver/options.h"
#include "upriver/types.h"

namespace upriver {

class TableState;
class TableHandle;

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
  Snapshot(std::shared_ptr<const TableHandle> table, std::shared_ptr<const TableState> state);

  std::shared_ptr<const TableHandle> table_;
  std::shared_ptr<const TableState> state_;
};

/// A table. It holds no version: each call sees the table as it then is. It remembers what it has read of the
/// log, so a later call reads only the new commits, and notices if the table was replaced. Copies share that
/// memory, and are safe to use from many threads. Each method gives the columns of the command of the same
/// name; see docs/commands.md.
class Table {
 public:
  const std::string& location() const;
  /// The same table, with the same memory, for a caller with its own message, notices or cancellation.
  Table With(const CallOptions& options) const;

  /// The version that `ref` names. For a table opened as `orders@v3`, `ref` must be left as the default.
  Snapshot At(const Ref& ref = {}) const;

  Stream History(std::optional<std::int64_t> limit = {}) const;
  Stream SearchHistory(const HistoryOptions& options) const;
  Stream Detail() const;
  /// The columns that the property `upriver.key` names, if it is set.
  std::vector<std::string> Key() const;

  Stream Changes(const ChangesOptions& options) const;
  Stream Diff(const DiffOptions& options) const;
  /// From this table at `options.from` to `other` at `options.to`.
  Stream Diff(const Table& other, const DiffOptions& options) const;
  /// A row for each way in which a commit is unlike the earlier ones of its kind.
  Stream Check(const CheckOptions& options = {}) const;
  Stream Show(const Ref& commit, const ShowOptions& options = {}) const;
  /// `aggregates` is a select list, such as "sum(total) AS revenue, count(*)".
  Stream Trend(const std::string& aggregates, const TrendOptions& options = {}) const;
  /// Each state of each row, with the versions and times between which it held.
  Stream TableHistory(const TableHistoryOptions& options = {}) const;
  Stream Blame(const BlameOptions& options) const;
  Stream Bisect(const BisectOptions& options) const;
  /// A self-contained HTML page.
  std::string Report(const ReportOptions& options = {}) const;

  Stream Restore(const Ref& to, const RestoreOptions& options = {}) const;
  Stream Revert(const Ref& commit, const RevertOptions& options = {}) const;
  /// Undoes them all in one commit.
  Stream RevertCommits(const Commits& commits, const RevertOptions& options = {}) const;

  Stream AddTag(const std::string& name, const Ref& at = {}) const;
  Stream DropTag(const std::string& name) const;
  Stream Tags() const;

  Stream CreateBranch(const std::string& name, const BranchOptions& options = {}) const;
  /// Refuses to lose commits that are not merged, unless forced.
  Stream DropBranch(const std::string& name, bool force = false) const;
  Stream Branches() const;
  Stream MergeBranch(const std::string& name, const MergeOptions& options = {}) const;
  /// From the branch's base to its head. `from` and `to` must be left as they are.
  Stream DiffBranch(const std::string& name, const DiffOptions& options = {}) const;
  /// The branch, which is a table of its own.
  Table Branch(const std::string& name) const;

  Stream Retention() const;
  Stream RetentionSummary(const RetentionOptions& options = {}) const;
  Stream Archive(const std::string& destination, const ArchiveOptions& options = {}) const;
  Stream Vacuum(const VacuumOptions& options = {}) const;
  Stream Verify(const VerifyOptions& options = {}) const;
  Stream Repair(const RepairOptions& options = {}) const;
  Stream Optimize(const OptimizeOptions& options = {}) const;
  Stream Checkpoint() const;

 private:
  friend class Session;
  friend class TableSet;
  explicit Table(std::shared_ptr<const TableHandle> handle);

  std::shared_ptr<const TableHandle> handle_;
};

}  // namespace upriver
