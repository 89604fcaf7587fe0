#include "ops/delete_rows.h"

#include <algorithm>

#include "base/text.h"
#include "ops/file_edits.h"
#include "write/commit_stamps.h"

namespace upriver {
namespace {

std::int64_t LiveRows(const DeltaLog& log, const DataFile& file) {
  return CountStoredRows(log, file) - file.deleted_rows();
}

EditCounts RemoveWhole(Transaction& transaction, const std::vector<DataFile>& files) {
  EditCounts counts;
  for (const DataFile& file : files) {
    counts += {.deleted_rows = LiveRows(transaction.log(), file),
               .removed_files = 1,
               .removed_bytes = file.size_bytes,
               .removed_vectors = file.deletion_vector ? 1 : 0};
    transaction.Remove(file);
  }
  return counts;
}

bool IsOnPartitions(const TableDefinition& table, const Expression& where) {
  return std::ranges::all_of(ColumnReferences(where.text), [&](const std::vector<std::string>& name) {
    const Field* field = table.schema().Find(name.back());
    return field != nullptr && table.IsPartition(*field);
  });
}

/// The files in which every row matches, unless there is one in which only some do.
std::optional<std::vector<DataFile>> WholeMatches(const RowEdit& edit, const Target& target,
                                                  const std::string& matches) {
  const Batch counts = Collect(target.queries.Run(
      Format("SELECT {0}, count(*) FROM {1} GROUP BY {0} ORDER BY {0}", kFileField, matches)));
  std::vector<DataFile> files;
  for (std::int64_t i = 0; i < counts->num_rows(); ++i) {
    files.push_back(edit.files().at(Longs(counts, 0)[i]));
    if (Longs(counts, 1)[i] != LiveRows(target.table.log, files.back())) return std::nullopt;
  }
  return files;
}

}  // namespace

RowEdit EditWhere(Transaction& transaction, const Target& target, const std::optional<Expression>& where) {
  if (target.is_also_read) transaction.ReadWholeTable();
  const Type& schema = transaction.definition()->schema();
  return {transaction, target.queries,
          where ? target.queries.FilterOf(schema, where->duckdb, target.alias) : Predicate()};
}

EditCounts DeleteRows(Transaction& transaction, const Target& target,
                      const std::optional<Expression>& where) {
  transaction.RequireRemovable();
  if (!where) return RemoveWhole(transaction, transaction.ReadFiles());
  RowEdit edit = EditWhere(transaction, target, where);
  const std::string matches =
      Format("{} AS {} WHERE {}", edit.rows(), QuoteIdentifier(target.alias), where->duckdb);
  if (IsOnPartitions(*transaction.definition(), *where)) {
    if (const auto files = WholeMatches(edit, target, matches)) return RemoveWhole(transaction, *files);
  }
  return edit.Apply(
      target.queries.Materialize(Format("SELECT {} AS {}, {}, {} FROM {}", ActionSql(RowAction::kDelete),
                                        kActionField, kFileField, kRowField, matches)));
}

}  // namespace upriver
