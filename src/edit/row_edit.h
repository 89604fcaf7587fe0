#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "engine/queries.h"
#include "scan/table_scan.h"
#include "write/transaction.h"

namespace upriver {

/// What `RowEdit::Apply` does with a row, as the integer column `kActionField` says.
enum class RowAction { kUpdate = 0, kDelete = 1, kInsert = 2 };
inline const std::string kActionField = "_upriver_action";
inline std::string ActionSql(RowAction action) { return std::to_string(static_cast<int>(action)); }

struct EditCounts {
  std::int64_t updated_rows = 0;
  std::int64_t deleted_rows = 0;
  std::int64_t inserted_rows = 0;
  std::int64_t copied_rows = 0;
  std::int64_t added_files = 0;
  std::int64_t added_bytes = 0;
  std::int64_t removed_files = 0;
  std::int64_t removed_bytes = 0;
  std::int64_t change_files = 0;
  std::int64_t added_vectors = 0;
  std::int64_t removed_vectors = 0;
  std::int64_t updated_vectors = 0;

  std::int64_t affected_rows() const { return updated_rows + deleted_rows + inserted_rows; }
  EditCounts& operator+=(const EditCounts& other);
  /// Under the names that Spark gives them for UPDATE and DELETE, but for the rows changed.
  Metrics FileMetrics() const;
};

/// Changes single rows, for UPDATE, DELETE, MERGE and REVERT alike. It touches only files that hold one of
/// them, by rewriting or by deletion vectors, checks the table's constraints, keeps row ids, and records the
/// change feed. The caller commits.
class RowEdit {
 public:
  /// The edit depends on the rows that may match `predicate`, and can reach no others.
  RowEdit(Transaction& transaction, Queries queries, const Predicate& predicate);

  /// A relation of those rows: the table's columns, kFileField and kRowField.
  const std::string& rows() const { return rows_; }
  const std::vector<DataFile>& files() const { return files_; }

  /// Says that updates leave this column as it is, whatever the changes hold for it. Not for a table that has
  /// `RowChecksOf`.
  void KeepOnUpdate(const std::string& column) { kept_.insert(column); }

  /// `changes` is a relation, best materialised, of kActionField, kFileField, kRowField and the table's
  /// columns in their own types. An update gives a whole new row, a delete needs no values and an insert no
  /// position. No position comes twice. A NULL in an identity column of an insert gets the next value.
  /// Unless there are inserts, or the table has `RowChecksOf`, a column left out keeps its values.
  /// For `origins`, see `AppendRows`.
  EditCounts Apply(const std::string& changes, const std::vector<DataFile>& origins = {});

 private:
  Transaction& transaction_;
  Queries queries_;
  std::vector<DataFile> files_;
  std::string rows_;
  std::set<std::string> kept_;
};

}  // namespace upriver
