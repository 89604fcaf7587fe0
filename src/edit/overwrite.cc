#include "edit/overwrite.h"

namespace upriver {

Metrics RemoveFiles(Transaction& transaction, std::vector<DataFile> files) {
  if (!files.empty()) transaction.RequireRemovable();
  std::int64_t bytes = 0;
  for (DataFile& file : files) {
    bytes += file.size_bytes;
    transaction.Remove(std::move(file));
  }
  return {{"numRemovedFiles", std::ssize(files)}, {"numRemovedBytes", bytes}};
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
