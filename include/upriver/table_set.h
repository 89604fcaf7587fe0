#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "upriver/table.h"

namespace upriver {

class TableGroup;

/// The tables that a pattern matched when it was opened. Each method is that of `Table`, done for all of them
/// in parallel, and its result starts with the column `table`. Cheap to copy, and safe to share between
/// threads.
///
/// A table that was named outright makes a set of one, whose results are just those of its `Table`.
///
/// A change is planned and checked for every table before any is committed, and then committed one table
/// after another. If it fails between two commits, the error says which landed, and the same call finishes
/// the rest.
class TableSet {
 public:
  /// See `Table::With`.
  TableSet With(const CallOptions& options) const;
  /// When only reading, a table that fails is left out of the result and passed to `handler`. With no
  /// handler, the result throws once the rows of the other tables have been read.
  TableSet OnError(std::function<void(const Error&)> handler) const;

  /// These two merge the tables' commits by time, newest first.
  Stream History(std::optional<std::int64_t> limit = {}) const;
  Stream SearchHistory(const HistoryOptions& options) const;
  Stream Check(const CheckOptions& options = {}) const;
  Stream Detail() const;
  Stream Retention() const;
  Stream RetentionSummary(const RetentionOptions& options = {}) const;
  Stream Archive(const std::string& destination, const ArchiveOptions& options = {}) const;
  Stream Verify(const VerifyOptions& options = {}) const;
  Stream Tags() const;

  Stream AddTag(const std::string& name, const Ref& at = {}) const;
  /// From each table that has it.
  Stream DropTag(const std::string& name) const;
  Stream Restore(const Ref& to, const RestoreOptions& options = {}) const;
  Stream RevertCommits(const Commits& commits, const RevertOptions& options = {}) const;

  Stream CreateBranch(const std::string& name, const BranchOptions& options = {}) const;
  /// Refuses to lose commits that are not merged, unless forced.
  Stream DropBranch(const std::string& name, bool force = false) const;
  Stream Branches() const;
  Stream MergeBranch(const std::string& name, const MergeOptions& options = {}) const;

 private:
  friend class Session;
  explicit TableSet(std::shared_ptr<const TableGroup> group);

  Stream Read(const std::function<Stream(const Table&)>& read) const;

  std::shared_ptr<const TableGroup> group_;
  std::function<void(const Error&)> on_error_;
};

}  // namespace upriver
