#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "edit/file_edits.h"
#include "edit/patch_writer.h"
#include "edit/row_edit.h"
#include "protocol/deletion_vector.h"
#include "write/change_writer.h"

namespace upriver {

/// What rewrites read after the table's columns, and store there, so that rows keep their ids.
std::vector<Field> RowIdFields(const TableDefinition& definition);

/// One worker of a `RowEdit`: applies the updates and deletes of one file after another. Not thread-safe.
class FileEditor {
 public:
  /// `edited` gives, for each value column of the edits, its index in the table.
  FileEditor(TableHandle table, Version version, DefinitionPtr definition, std::vector<int> edited,
             bool parallel);

  void Edit(const DataFile& file, EditQueue::FileEdits& edits);
  /// Makes what it wrote durable.
  void Finish();
  EditCounts AddTo(Actions& written);

 private:
  void Rewrite(const DataFile& file, EditQueue::FileEdits& edits);
  void Mask(const DataFile& file, EditQueue::FileEdits& edits);
  /// Gives `all_columns_` and then the row's position. Only `columns`, which ascend, hold values.
  Stream Read(const DataFile& file, const std::vector<int>& columns,
              std::optional<RowSet> only_rows = std::nullopt) const;
  /// The same for all rows, from `held` unless that is empty.
  Stream Reread(const DataFile& file, const std::vector<int>& columns, std::vector<Batch> held) const;
  /// Gives the whole file if it had to read that and could hold it, and else nothing.
  std::vector<Batch> MarkChanges(const DataFile& file, const Batch& edits, PatchWriter& patch) const;
  void ApplyEdits(const Stream& rows, EditQueue::FileEdits& edits,
                  const std::function<void(const Batch&)>& write);
  /// The rows with the edits applied, all of which name one of them.
  Batch Splice(const Batch& rows, const Batch& edits);
  Batch Updated(const Batch& old_rows, const Batch& edits) const;
  void Count(const Batch& edits);

  TableHandle table_;
  Version version_;
  DefinitionPtr definition_;
  std::vector<int> edited_;
  DataWriter::Options options_;
  DataWriter updated_rows_;
  ChangeWriter changes_;
  std::vector<int> all_columns_;  ///< The table's, then those of the row ids if they are kept.
  DeletionVectorFile vectors_;
  std::optional<DeletionVector> stored_vector_;
  Actions actions_;
  EditCounts counts_;
};

}  // namespace upriver
