#pragma once

#include <functional>
#include <memory>
#include <optional>
#include "edit/row_edit.h"
#include "write/append.h"

namespace upriver {

/// What applying an `EditPlan` did.
struct EditOutcome {
  std::optional<Version> version;  ///< Nothing if there was nothing to commit.
  EditCounts edited;
  Appended appended;
};

/// The commit that a write or a statement would make, worked out without writing anything. A part that it
/// does not need stays empty.
struct EditPlan {
  /// `read` is the latest version, or null to create the table.
  EditPlan(const TableHandle& table, const StatePtr& read, Queries its_queries)
      : transaction(std::make_unique<Transaction>(table, read)), queries(std::move(its_queries)) {}

  /// Removes files without counting their rows, as an overwrite does.
  void RemoveFiles(std::vector<DataFile> files);

  /// What was read, the new definition, and the files that go whole. `edit` refers to it.
  std::unique_ptr<Transaction> transaction;
  Queries queries;
  /// Of the files that the transaction already removes, and those that it already adds.
  EditOutcome so_far;

  /// Changes of single rows, and the relation that lists them: see `RowEdit::Apply`.
  std::unique_ptr<RowEdit> edit;
  std::string changes;

  /// Rows to append, which must also meet these checks.
  Stream new_rows;
  std::vector<RowCheck> checks;
  /// Whether the new rows replace all that their partitions held.
  bool replaces_partitions = false;

  /// DDL makes a version even if it changes nothing, and DML does not, as in Spark.
  bool always_commits = false;
  /// What history will say.
  std::function<Operation(const EditOutcome&)> describe;
};

/// Writes the plan's files, and commits them.
EditOutcome Apply(EditPlan plan);

/// `numRemovedFiles` and `numRemovedBytes`.
Metrics RemovalMetrics(const EditCounts& counts);
Operation WriteOperation(const TableDefinition& definition, bool overwrite, const Appended& appended,
                         const Metrics& removed);

}  // namespace upriver
