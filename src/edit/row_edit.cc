#include "edit/row_edit.h"

#include <atomic>
#include <deque>

#include "base/parallel.h"
#include "base/text.h"
#include "edit/file_editor.h"
#include "write/append.h"

namespace upriver {
namespace {

std::string ColumnList(const Type& columns) {
  std::vector<std::string> names;
  for (const Field& field : columns.fields) names.push_back(QuoteIdentifier(field.name));
  return Join(names);
}

}  // namespace

EditCounts& EditCounts::operator+=(const EditCounts& other) {
  using E = EditCounts;
  for (const auto count : {&E::updated_rows, &E::deleted_rows, &E::inserted_rows, &E::copied_rows,
                           &E::added_files, &E::added_bytes, &E::removed_files, &E::removed_bytes,
                           &E::change_files, &E::added_vectors, &E::removed_vectors, &E::updated_vectors}) {
    this->*count += other.*count;
  }
  return *this;
}

Metrics EditCounts::FileMetrics() const {
  return {{"numCopiedRows", copied_rows},
          {"numAddedFiles", added_files},
          {"numRemovedFiles", removed_files},
          {"numAddedBytes", added_bytes},
          {"numRemovedBytes", removed_bytes},
          {"numAddedChangeFiles", change_files},
          {"numDeletionVectorsAdded", added_vectors},
          {"numDeletionVectorsRemoved", removed_vectors},
          {"numDeletionVectorsUpdated", updated_vectors}};
}

RowEdit::RowEdit(Transaction& transaction, Queries queries, const Predicate& predicate)
    : transaction_(transaction), queries_(std::move(queries)), files_(transaction.ReadFiles(predicate)) {
  std::vector<FileRead> reads;
  for (const DataFile& file : files_) reads.push_back({file});
  rows_ = queries_.Bind(FilesSource(transaction.table(), transaction.read()->version(),
                                    {.definition = transaction.definition(), .positions = true},
                                    std::move(reads)));
}

EditCounts RowEdit::Apply(const std::string& changes, const std::vector<DataFile>& origins) {
  const DefinitionPtr definition = transaction_.definition();
  const auto with_action = [&](const std::string& columns, const char* comparison, RowAction action) {
    return Format("SELECT {} FROM {} WHERE {} {} {}", columns, changes, kActionField, comparison,
                  ActionSql(action));
  };
  const std::int64_t touched =
      queries_.Number(with_action("count(DISTINCT " + kFileField + ")", "<>", RowAction::kInsert));
  const Type given = queries_.Describe("SELECT * FROM " + changes);
  Type edits = Type::Struct(
      {{kActionField, {Type::kInteger}}, {kFileField, {Type::kLong}}, {kRowField, {Type::kLong}}});
  std::vector<int> edited;
  bool has_whole_rows = true;
  for (const int column : AllColumns(definition->schema())) {
    const Field& field = definition->schema().fields[column];
    const bool is_given = given.Find(field.name) != nullptr;
    has_whole_rows &= is_given;
    if (!is_given || kept_.contains(field.name)) continue;
    edits.fields.push_back(field);
    edited.push_back(column);
  }

  EditCounts counts;
  if (touched > 0) {
    transaction_.RequireRemovable();
    if (!edited.empty()) {
      RequireChecks(RowChecksOf(*definition), *definition, queries_,
                    "(" + with_action("*", "=", RowAction::kUpdate) + ")");
    }
    EditQueue queue(Conformed(
        queries_.Run(Format("{} ORDER BY {}, {}", with_action(ColumnList(edits), "<>", RowAction::kInsert),
                            kFileField, kRowField)),
        edits));
    const TableHandle& table = transaction_.table();
    std::deque<FileEditor> editors;
    // One more than the threads, which works while another waits for its file to be durable.
    const int threads = table.context().threads();
    while (std::ssize(editors) < std::min<std::int64_t>(touched, threads > 1 ? threads + 1 : 1)) {
      editors.emplace_back(transaction_, edited, touched == 1);
    }
    ProgressMeter progress(table.context(), "changing files", touched);
    std::atomic<bool> failed = false;
    ParallelFor(editors.size(), static_cast<int>(editors.size()), [&](std::size_t i) {
      try {
        while (auto file_edits = failed ? std::nullopt : queue.NextFile()) {
          editors[i].Edit(files_.at(file_edits->file()), *file_edits);
          progress.Advance();
        }
        if (!failed) editors[i].Finish();
      } catch (...) {
        failed = true;
        throw;
      }
    });
    for (FileEditor& editor : editors) counts += editor.AddTo(transaction_);
  }

  if (!has_whole_rows) return counts;
  const Appended inserted = AppendRows(
      transaction_, queries_,
      queries_.Run(with_action(ColumnList(definition->schema()), "=", RowAction::kInsert)), {}, origins);
  return counts += {.inserted_rows = inserted.rows,
                    .added_files = inserted.files,
                    .added_bytes = inserted.bytes,
                    .change_files = inserted.change_files};
}

}  // namespace upriver
