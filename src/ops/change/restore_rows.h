#pragma once

#include <memory>
#include <string>
#include <vector>

#include "edit/row_undo.h"
#include "write/staged_commit.h"

namespace upriver {

/// What setting some rows or columns of a table back to an earlier version comes to.
struct RowRestorePlan {
  bool has_nothing_to_do() const { return rows->counts().changed() == 0 && revived.empty(); }

  Version target = 0;
  /// The dropped columns that come back, and the columns and fields added since that are NULL in the restored
  /// rows.
  std::vector<std::string> revived;
  std::vector<std::string> emptied;
  std::unique_ptr<const RowUndo> rows;
  /// The files that the rows come back from.
  std::vector<DataFile> origins;
  /// With the new columns, and no files yet.
  StagedCommit commit;
};

/// `options` has `where`, `columns` or both.
RowRestorePlan PlanRowRestore(const TableHandle& table, const Ref& to, const RestoreOptions& options);
/// Writes the files.
StagedCommit Stage(RowRestorePlan& plan);

}  // namespace upriver
