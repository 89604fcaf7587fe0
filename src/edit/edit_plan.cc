#include "edit/edit_plan.h"
#include <set>
#include "write/partitioning.h"

namespace upriver {

namespace {

std::vector<DataFile> FilesOfWrittenPartitions(Transaction& transaction) {
  const TableDefinition& definition = *transaction.definition();
  const Context& context = transaction.table().context();
  std::set<PartitionKey> written;
  for (const DataFile& file : transaction.actions().adds)
    written.insert(PartitionOf(definition, file, context));
  std::vector<DataFile> files = transaction.ReadFiles();
  std::erase_if(
      files, [&](const DataFile& file) { return !written.contains(PartitionOf(definition, file, context)); });
  return files;
}

}  // namespace

void EditPlan::RemoveFiles(std::vector<DataFile> files) {
  if (!files.empty()) transaction->RequireRemovable();
  for (DataFile& file : files) {
    so_far.edited += {.removed_files = 1, .removed_bytes = file.size_bytes};
    transaction->Remove(std::move(file));
  }
}

EditOutcome Apply(EditPlan plan) {
  Transaction& transaction = *plan.transaction;
  EditOutcome& outcome = plan.so_far;
  if (plan.edit) outcome.edited += plan.edit->Apply(plan.changes);
  if (plan.new_rows)
    outcome.appended = AppendRows(transaction, plan.queries, plan.new_rows, std::move(plan.checks));
  if (plan.replaces_partitions) plan.RemoveFiles(FilesOfWrittenPartitions(transaction));
  if (plan.always_commits || !transaction.is_empty())
    outcome.version = transaction.Commit(plan.describe(outcome));
  return outcome;
}

Metrics RemovalMetrics(const EditCounts& counts) {
  return {{"numRemovedFiles", counts.removed_files}, {"numRemovedBytes", counts.removed_bytes}};
}

Operation WriteOperation(const TableDefinition& table, bool overwrite, const Appended& appended,
                         const Metrics& removed) {
  Operation operation{.name = "WRITE", .metrics = appended.WriteMetrics()};
  operation.parameters.Add("mode", std::string(overwrite ? "Overwrite" : "Append"))
      .Add("partitionBy", ListJson(table.metadata().partition_columns));
  operation.metrics.insert(operation.metrics.end(), removed.begin(), removed.end());
  return operation;
}

}  // namespace upriver
