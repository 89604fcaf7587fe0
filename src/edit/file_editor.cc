#include "edit/file_editor.h"

#include <arrow/array/array_base.h>
#include <arrow/array/data.h>

#include <algorithm>
#include <numeric>

#include "base/status.h"
#include "base/text.h"
#include "compare/sorted_entries.h"
#include "edit/changed_chunks.h"
#include "protocol/statistics.h"
#include "write/commit_stamps.h"
#include "write/value_rules.h"

namespace upriver {
namespace {

[[noreturn]] void ThrowNoSuchRow() {
  throw Error(ErrorCode::kInternal, "a change names a row twice, or one that its file does not have",
              "nothing was committed");
}

/// A batch of `width` columns and a last one, of which `rows` has `columns` and the last. The others are of
/// no type, and take no memory.
Batch Spread(const Batch& rows, const std::vector<int>& columns, int width) {
  if (std::ssize(columns) == width) return rows;
  arrow::FieldVector fields(width, arrow::field("", arrow::null()));
  arrow::ArrayVector arrays(width, std::make_shared<arrow::NullArray>(rows->num_rows()));
  for (int i = 0; i < std::ssize(columns); ++i) {
    fields[columns[i]] = rows->schema()->field(i);
    arrays[columns[i]] = rows->column(i);
  }
  fields.push_back(rows->schema()->fields().back());
  arrays.push_back(rows->column(rows->num_columns() - 1));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows->num_rows(), std::move(arrays));
}

}  // namespace

std::vector<Field> RowIdFields(const TableDefinition& definition) {
  if (!definition.preserves_row_ids()) return {};
  return {{definition.properties().at(kRowIdColumn), {Type::kLong}},
          {definition.properties().at(kRowVersionColumn), {Type::kLong}}};
}

FileEditor::FileEditor(TableHandle table, Version version, DefinitionPtr definition, std::vector<int> edited,
                       bool parallel)
    : table_(std::move(table)),
      version_(version),
      definition_(std::move(definition)),
      edited_(std::move(edited)),
      options_{.hidden = RowIdFields(*definition_), .parallel = parallel},
      updated_rows_(table_, definition_, options_),
      changes_(table_, definition_, parallel),
      all_columns_(definition_->schema().fields.size() + options_.hidden.size()) {
  std::iota(all_columns_.begin(), all_columns_.end(), 0);
}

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

Stream FileEditor::Read(const DataFile& file, const std::vector<int>& columns,
                        std::optional<RowSet> only_rows) const {
  const SourcePtr source =
      FilesSource(table_, version_,
                  {.definition = definition_, .row_ids = definition_->preserves_row_ids(), .positions = true},
                  {{file, std::move(only_rows)}});
  std::vector<int> read = columns;
  read.push_back(static_cast<int>(source->schema().fields.size()) - 1);
  const Stream rows =
      options_.parallel
          ? ReadSource(table_.shared_context(), source, read)
          : Concatenate(nullptr, [parts = source->Plan(read, {}), next = std::size_t{0}]() mutable {
              return next < parts.size() ? parts[next++]() : nullptr;
            });
  return MakeStream(nullptr, [rows, columns, width = static_cast<int>(all_columns_.size())]() -> Batch {
    const Batch batch = Next(rows);
    return batch ? Spread(batch, columns, width) : nullptr;
  });
}

Stream FileEditor::Reread(const DataFile& file, const std::vector<int>& columns,
                          std::vector<Batch> held) const {
  if (held.empty()) return Read(file, columns);
  const int width = static_cast<int>(all_columns_.size());
  std::vector<int> kept = columns;
  kept.push_back(width);
  for (Batch& batch : held) batch = Spread(Unwrap(batch->SelectColumns(kept)), columns, width);
  const ArrowSchemaPtr schema = held[0]->schema();
  return StreamOf(schema, std::move(held));
}

std::vector<Batch> FileEditor::MarkChanges(const DataFile& file, const Batch& edits,
                                           PatchWriter& patch) const {
  ChangedChunks changed(patch, *definition_, edits, edited_);
  if (!changed.needs_old_rows() || !patch.MayCopy()) return {};
  // Where most of the file must be decoded to compare it, a small one is kept so as not to be decoded twice.
  bool holds = changed.updates_every_group() && 2 * edited_.size() > all_columns_.size();
  const Stream rows = holds ? Read(file, all_columns_) : Read(file, edited_, changed.updated_rows());
  std::int64_t spare_bytes = MemoryShare(table_.context(), 16, 32 << 20);
  std::vector<Batch> held;
  while (const Batch batch = Next(rows)) {
    changed.Compare(batch);
    holds = holds && (spare_bytes -= BytesOf(batch)) > 0;
    if (holds) {
      held.push_back(batch);
      continue;
    }
    held.clear();
    if (!patch.MayCopy()) break;
  }
  return held;
}

void FileEditor::Rewrite(const DataFile& file, EditQueue::FileEdits& edits) {
  const Batch all_edits = edits.PeekAll(MemoryShare(table_.context(), 16, 128 << 20));
  const auto patch = all_edits ? PatchWriter::Open(table_, definition_, options_, file) : nullptr;
  std::vector<Batch> held = patch ? MarkChanges(file, all_edits, *patch) : std::vector<Batch>();
  if (const auto needed = patch ? patch->Plan() : std::nullopt) {
    ApplyEdits(Reread(file, definition_->records_changes() ? all_columns_ : *needed, std::move(held)), edits,
               [&](const Batch& rows) { patch->Write(rows); });
    actions_.adds.push_back(patch->Finish());
  } else {
    DataWriter writer(table_, definition_, options_);
    writer.SpellPartitionsAs(file);
    ApplyEdits(Reread(file, all_columns_, std::move(held)), edits,
               [&](const Batch& rows) { writer.Write(rows); });
    std::ranges::move(writer.Finish(), std::back_inserter(actions_.adds));
  }
  counts_.removed_vectors += file.deletion_vector ? 1 : 0;
  ++counts_.removed_files;
  counts_.removed_bytes += file.size_bytes;
}

void FileEditor::ApplyEdits(const Stream& rows, EditQueue::FileEdits& edits,
                            const std::function<void(const Batch&)>& write) {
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
      write(Splice(batch->Slice(0, row_count), pending->Slice(0, edit_count)));
      counts_.copied_rows -= edit_count;
      batch = batch->Slice(row_count);
      pending = edit_count < pending->num_rows() ? pending->Slice(edit_count) : edits.Next();
    }
    if (batch->num_rows() > 0) write(batch);
  }
  if (pending) ThrowNoSuchRow();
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
    const Stream old_rows = Read(file, all_columns_, rows);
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
  for (int i = 0; i < std::ssize(edited_); ++i) {
    const bool was_read = columns[edited_[i]]->type_id() != arrow::Type::NA;
    if (was_read) columns[edited_[i]] = values->column(EditQueue::kFirstValue + i);
  }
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

EditCounts FileEditor::AddTo(Actions& written) {
  std::ranges::move(actions_.removes, std::back_inserter(written.removes));
  for (DataFile& file : actions_.adds) {
    if (!file.deletion_vector) {
      ++counts_.added_files;
      counts_.added_bytes += file.size_bytes;
    }
    written.adds.push_back(std::move(file));
  }
  counts_.change_files = std::ssize(actions_.change_files);
  std::ranges::move(actions_.change_files, std::back_inserter(written.change_files));
  return counts_;
}

}  // namespace upriver
