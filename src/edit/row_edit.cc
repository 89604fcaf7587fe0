#include "edit/row_edit.h"

#include "edit/listed_changes.h"

namespace upriver {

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
  const ListedChanges listed(queries_, transaction_.definition(), changes, kept_);
  if (listed.touched_files() > 0) transaction_.RequireRemovable();
  const auto file_of = [&](std::int64_t number) -> const DataFile& { return files_.at(number); };
  Actions written;
  EditCounts counts =
      listed.EditFiles(transaction_.table(), transaction_.read()->version(), file_of, written);
  AddFileActions(transaction_, std::move(written));
  if (const Stream inserts = listed.Inserts())
    counts += CountsOf(AppendRows(transaction_, queries_, inserts, {}, origins));
  return counts;
}

}  // namespace upriver
