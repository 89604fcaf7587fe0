#pragma once

#include <cstdint>
#include <vector>

#include "edit/patch_writer.h"

namespace upriver {

/// Finds which chunks of a file its edits really change. An edit may give a column the value that it has, as
/// `SET *` does for most of them.
class ChangedChunks {
 public:
  /// `edited` gives, for each value column of `edits`, its index in the table.
  ChangedChunks(PatchWriter& writer, const TableDefinition& definition, const Batch& edits,
                const std::vector<int>& edited);

  /// Whether it takes the old rows to tell. If not, the writer has all its marks.
  bool needs_old_rows() const { return needs_old_rows_; }
  bool updates_every_group() const { return updated_groups_ == writer_.row_groups(); }
  RowSet updated_rows() const;
  /// Takes old rows in order, as `PatchWriter::Write` does, with the edited columns. It skips those that no
  /// edit names.
  void Compare(const Batch& old_rows);

 private:
  PatchWriter& writer_;
  const std::vector<int>& edited_;
  Batch updates_;
  int updated_groups_ = 0;
  bool needs_old_rows_ = false;
  std::int64_t next_update_ = 0;
};

}  // namespace upriver
