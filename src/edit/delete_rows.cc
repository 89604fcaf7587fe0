#include "edit/delete_rows.h"

#include <algorithm>

#include "base/text.h"
#include "edit/file_edits.h"
#include "edit/partition_match.h"
#include "write/commit_stamps.h"

namespace upriver {
namespace {

/// Only for the statement's result, so a file that cannot be counted can still be removed.
std::int64_t LiveRows(const TableHandle& table, const DataFile& file) {
  try {
    return table.files().CountStoredRows(file) - file.deleted_rows();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kCorrupt) throw;
    table.context().Warn(Format(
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
    counts += {.deleted_rows = LiveRows(transaction.table(), file),
               .removed_files = 1,
               .removed_bytes = file.size_bytes,
               .removed_vectors = file.deletion_vector ? 1 : 0};
    transaction.Remove(file);
  }
  return counts;
}

}  // namespace

void PlanEditWhere(EditPlan& plan, const Target& target, const std::optional<Expression>& where) {
  plan.edit = std::make_unique<RowEdit>(*plan.transaction, target.queries,
                                        FilterFor(*plan.transaction, target, where));
}

void PlanDeletion(EditPlan& plan, const Target& target, const std::optional<Expression>& where) {
  Transaction& transaction = *plan.transaction;
  const TableDefinition& definition = *transaction.definition();
  transaction.RequireRemovable();
  if (!where) {
    plan.so_far.edited = RemoveWhole(transaction, transaction.ReadFiles());
  } else if (IsOnPartitions(definition, where->text)) {
    const std::vector<DataFile> files =
        MatchingPartitions(definition, transaction.ReadFiles(FilterFor(transaction, target, where)),
                           target.queries, target.alias, where->duckdb, target.table.context());
    plan.so_far.edited = RemoveWhole(transaction, files);
  } else {
    PlanEditWhere(plan, target, where);
    plan.changes = target.queries.Materialize(
        Format("SELECT {} AS {}, {}, {} FROM {} AS {} WHERE {}", ActionSql(RowAction::kDelete), kActionField,
               kFileField, kRowField, plan.edit->rows(), QuoteIdentifier(target.alias), where->duckdb));
  }
}

}  // namespace upriver
