#pragma once

#include <memory>
#include <vector>

#include "edit/row_undo.h"

namespace upriver {

/// Does the part of one table's revert that reads or writes rows: in this process, or on a cluster.
class RevertWorkers {
 public:
  virtual ~RevertWorkers() = default;

  /// As making a `RowUndo` does. The steps lead up to `latest`.
  virtual UndoCounts Compare(const TableState& latest, const std::vector<UndoStep>& steps,
                             const UndoScope& scope) = 0;
  // These three come after `Compare`. See `RowUndo`.
  /// Null where the rows are in other processes.
  virtual const RowUndo* rows() const { return nullptr; }
  virtual Stream Conflicts() = 0;
  virtual EditCounts Apply(Transaction& transaction, const std::vector<DataFile>& origins) = 0;
  /// See edit/keep_row_ids.h.
  virtual std::vector<DataFile> CopyRowsWithIds(const RowCandidates& rows) = 0;
};

/// The threads of this process.
std::unique_ptr<RevertWorkers> MakeLocalWorkers(TableHandle table);

}  // namespace upriver
