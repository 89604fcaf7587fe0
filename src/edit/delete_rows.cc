#include "edit/delete_rows.h"

#include <algorithm>

#include "base/text.h"
#include "edit/file_edits.h"
#include "edit/partition_match.h"
#include "write/commit_stamps.h"

namespace upriver {
namespace {

/// Only for the statement's result, so a file that cannot be counted can still be removed.
std::int64_t LiveRows(const DeltaLog& log, const DataFile& file) {
  try {
    return CountStoredRows(log, file) - file.deleted_rows();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kCorrupt) throw;
    log.context().Warn(Format(
        "the count of deleted rows leaves out {}, which has no statistics and cannot be read", file.path));
    return 0;
  }
}

Predicate FilterFor(Transaction& transaction, const Target& target, const std::optional<Expression>& where) {
  if (target.is_also_read) transaction.ReadWholeTable();
  if (!where) return {};
  return target.queries.FilterOf(transaction.definition()->schema(), where->duckdb, target.alias);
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

}  // namespace

RowEdit EditWhere(Transaction& transaction, const Target& target, const std::optional<Expression>& where) {
  return {transaction, target.queries, FilterFor(transaction, target, where)};
}

EditCounts DeleteRows(Transaction& transaction, const Target& target,
                      const std::optional<Expression>& where) {
  transaction.RequireRemovable();
  if (!where) return RemoveWhole(transaction, transaction.ReadFiles());
  if (const TableDefinition& table = *transaction.definition(); IsOnPartitions(table, where->text)) {
    std::vector<DataFile> candidates = transaction.ReadFiles(FilterFor(transaction, target, where));
    return RemoveWhole(transaction,
                       MatchingPartitions(table, std::move(candidates), target.queries, target.alias,
                                          where->duckdb, transaction.log().context()));
  }
  RowEdit edit = EditWhere(transaction, target, where);
  const std::string matches =
      Format("{} AS {} WHERE {}", edit.rows(), QuoteIdentifier(target.alias), where->duckdb);
  return edit.Apply(
      target.queries.Materialize(Format("SELECT {} AS {}, {}, {} FROM {}", ActionSql(RowAction::kDelete),
                                        kActionField, kFileField, kRowField, matches)));
}

}  // namespace upriver
