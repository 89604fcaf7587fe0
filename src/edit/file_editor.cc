#include "edit/file_editor.h"

#include <arrow/array/array_base.h>
#include <arrow/array/data.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "protocol/statistics.h"
#include "write/commit_stamps.h"
#include "write/value_rules.h"

namespace upriver {
namespace {

bool IsDelete(const Batch& edits, std::int64_t i) {
  return edits->column_data(EditQueue::kAction)->GetValues<std::int32_t>(1)[i] ==
         static_cast<int>(RowAction::kDelete);
}

[[noreturn]] void ThrowNoSuchRow() {
  throw Error(ErrorCode::kInternal, "a change names a row twice, or one that its file does not have",
              "nothing was committed");
}

}  // namespace

std::vector<Field> RowIdFields(const TableDefinition& definition) {
  if (!definition.preserves_row_ids()) return {};
  return {{definition.properties().at(kRowIdColumn), {Type::kLong}},
          {definition.properties().at(kRowVersionColumn), {Type::kLong}}};
}

FileEditor::FileEditor(const Transaction& transaction, std::vector<int> edited, bool parallel)
    : table_(transaction.table()),
      version_(transaction.read()->version()),
      definition_(transaction.definition()),
      edited_(std::move(edited)),
      options_{.hidden = RowIdFields(*definition_), .parallel = parallel},
      updated_rows_(table_, definition_, options_),
      changes_(table_, definition_, parallel) {}

void FileEditor::Edit(const DataFile& file, EditQueue::FileEdits& edits) {
  updated_rows_.SpellPartitionsAs(file);
  changes_.SpellPartitionsAs(file);
  if (definition_->writes_deletion_vectors()) {
    Mask(file, edits);
  } else {
    Rewrite(file, edits);
  }
  actions_.removes.push_back(file);
}

/// Gives the table's columns, the row id columns if they are kept, and last the row's position.
Stream FileEditor::Read(const DataFile& file, std::optional<RowSet> only_rows) const {
  const SourcePtr source =
      FilesSource(table_, version_,
                  {.definition = definition_, .row_ids = definition_->preserves_row_ids(), .positions = true},
                  {{file, std::move(only_rows)}});
  std::vector<int> columns = AllColumns(source->schema());
  columns.erase(columns.end() - 2);
  if (options_.parallel) return ReadSource(table_.shared_context(), source, columns);
  return Concatenate(nullptr, [parts = source->Plan(columns, {}), next = std::size_t{0}]() mutable {
    return next < parts.size() ? parts[next++]() : nullptr;
  });
}

void FileEditor::Rewrite(const DataFile& file, EditQueue::FileEdits& edits) {
  DataWriter writer(table_, definition_, options_);
  writer.SpellPartitionsAs(file);
  const Stream rows = Read(file, std::nullopt);
  Batch pending = edits.Next();
  while (Batch batch = Next(rows)) {
    counts_.copied_rows += batch->num_rows();
    while (pending && batch->num_rows() > 0) {
      // Takes rows as far as the edits in hand reach, and the edits of those rows.
      const std::int64_t* positions = Longs(batch, batch->num_columns() - 1);
      const std::int64_t* wanted = Longs(pending, EditQueue::kRow);
      const std::int64_t last = std::min(positions[batch->num_rows() - 1], wanted[pending->num_rows() - 1]);
      const std::int64_t row_count =
          std::upper_bound(positions, positions + batch->num_rows(), last) - positions;
      const std::int64_t edit_count = std::upper_bound(wanted, wanted + pending->num_rows(), last) - wanted;
      if (edit_count == 0) break;
      Count(pending->Slice(0, edit_count));
      writer.Write(Splice(batch->Slice(0, row_count), pending->Slice(0, edit_count)));
      counts_.copied_rows -= edit_count;
      batch = batch->Slice(row_count);
      pending = edit_count < pending->num_rows() ? pending->Slice(edit_count) : edits.Next();
    }
    writer.Write(batch);
  }
  if (pending) ThrowNoSuchRow();
  std::ranges::move(writer.Finish(), std::back_inserter(actions_.adds));
  counts_.removed_vectors += file.deletion_vector ? 1 : 0;
  ++counts_.removed_files;
  counts_.removed_bytes += file.size_bytes;
}

void FileEditor::Mask(const DataFile& file, EditQueue::FileEdits& edits) {
  RowSet hidden = table_.files().HiddenRows(file);
  while (const Batch run = edits.Next()) {
    const RowSet rows({Longs(run, EditQueue::kRow), static_cast<std::size_t>(run->num_rows())});
    const std::int64_t expected = hidden.size() + run->num_rows();
    hidden = hidden.Union(rows);
    if (hidden.size() != expected) ThrowNoSuchRow();
    const std::int64_t updated_before = counts_.updated_rows;
    Count(run);
    if (counts_.updated_rows == updated_before && !definition_->records_changes()) continue;
    const Stream old_rows = Read(file, rows);
    std::int64_t done = 0;
    while (const Batch batch = Next(old_rows)) {
      updated_rows_.Write(Splice(batch, run->Slice(done, batch->num_rows())));
      done += batch->num_rows();
    }
    if (done != run->num_rows()) ThrowNoSuchRow();
  }

  const std::int64_t stored_rows = table_.files().CountStoredRows(file);
  counts_.removed_vectors += file.deletion_vector ? 1 : 0;
  if (hidden.size() == stored_rows) {
    ++counts_.removed_files;
    counts_.removed_bytes += file.size_bytes;
    return;
  }
  DataFile& masked = actions_.adds.emplace_back(file);
  masked.data_change = true;
  masked.stats = LoosenStatistics(file.stats, stored_rows, file.deleted_rows());
  masked.deletion_vector = stored_vector_ = vectors_.Add(hidden);
  ++counts_.added_vectors;
  counts_.updated_vectors += file.deletion_vector ? 1 : 0;
}

void FileEditor::Count(const Batch& edits) {
  std::int64_t deletes = 0;
  for (std::int64_t i = 0; i < edits->num_rows(); ++i) deletes += IsDelete(edits, i) ? 1 : 0;
  counts_.deleted_rows += deletes;
  counts_.updated_rows += edits->num_rows() - deletes;
}

Batch FileEditor::Splice(const Batch& rows, const Batch& edits) {
  const std::int64_t* positions = Longs(rows, rows->num_columns() - 1);
  const std::int64_t* wanted = Longs(edits, EditQueue::kRow);
  std::vector<std::int64_t> deleted;
  std::vector<std::int64_t> updated;
  std::vector<std::int64_t> updates;
  std::vector<std::int64_t> order;  // Into `rows`, followed by the new rows.
  order.reserve(rows->num_rows());
  std::int64_t edit = 0;
  for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
    if (edit == edits->num_rows() || positions[row] != wanted[edit]) {
      order.push_back(row);
    } else if (IsDelete(edits, edit++)) {
      deleted.push_back(row);
    } else {
      order.push_back(rows->num_rows() + std::ssize(updated));
      updated.push_back(row);
      updates.push_back(edit - 1);
    }
  }
  if (edit != edits->num_rows()) ThrowNoSuchRow();
  if (definition_->records_changes()) changes_.Write(TakeRows(rows, deleted), "delete");
  if (updated.empty()) return TakeRows(rows, order);

  const Batch old_rows = TakeRows(rows, updated);
  const Batch new_rows = Updated(old_rows, TakeRows(edits, updates));
  if (definition_->records_changes()) {
    changes_.Write(old_rows, "update_preimage");
    changes_.Write(new_rows, "update_postimage");
  }
  if (order.size() == updated.size()) return new_rows;
  // Where no row goes, a column whose values stay as they were is not copied.
  std::vector<int> changed;
  for (int i = 0; i < rows->num_columns(); ++i) {
    if (!deleted.empty() || new_rows->column_data(i) != old_rows->column_data(i)) changed.push_back(i);
  }
  const Batch spliced =
      TakeRows(Unwrap(arrow::ConcatenateRecordBatches(
                   {Unwrap(rows->SelectColumns(changed)), Unwrap(new_rows->SelectColumns(changed))})),
               order);
  arrow::ArrayVector columns = rows->columns();
  for (int i = 0; i < std::ssize(changed); ++i) columns[changed[i]] = spliced->column(i);
  return arrow::RecordBatch::Make(rows->schema(), std::ssize(order), std::move(columns));
}

Batch FileEditor::Updated(const Batch& old_rows, const Batch& edits) const {
  const Batch values = EnforceValueRules(*definition_, edits);
  arrow::ArrayVector columns = old_rows->columns();
  for (int i = 0; i < std::ssize(edited_); ++i)
    columns[edited_[i]] = values->column(EditQueue::kFirstValue + i);
  // The row keeps its id, and takes the version of this commit.
  if (definition_->preserves_row_ids())
    columns[columns.size() - 2] = Repeat(std::nullopt, {Type::kLong}, old_rows->num_rows());
  return arrow::RecordBatch::Make(old_rows->schema(), old_rows->num_rows(), std::move(columns));
}

void FileEditor::Finish() {
  std::ranges::move(updated_rows_.Finish(), std::back_inserter(actions_.adds));
  actions_.change_files = changes_.Finish();
  if (stored_vector_) table_.store().Put(*table_.files().Locate(*stored_vector_), vectors_.bytes());
}

EditCounts FileEditor::AddTo(Transaction& transaction) {
  for (DataFile& file : actions_.removes) transaction.Remove(std::move(file));
  for (DataFile& file : actions_.adds) {
    if (!file.deletion_vector) {
      ++counts_.added_files;
      counts_.added_bytes += file.size_bytes;
    }
    transaction.Add(std::move(file));
  }
  counts_.change_files = std::ssize(actions_.change_files);
  for (DataFile& file : actions_.change_files) transaction.AddChangeFile(std::move(file));
  return counts_;
}

}  // namespace upriver
