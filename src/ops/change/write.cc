#include "ops/change/write.h"

#include <algorithm>

#include "base/result_builder.h"
#include "base/text.h"
#include "edit/fit_rows.h"
#include "edit/overwrite.h"
#include "edit/write_rows.h"
#include "protocol/arrow_types.h"
#include "protocol/clustering.h"
#include "protocol/conform.h"
#include "write/append.h"

namespace upriver {
Stream Write(const TableHandle& table, const StatePtr& state, const Stream& rows,
             const WriteOptions& options) {
  const Context& context = table.log.context();
  const auto define = [&] {
    return DefinitionForWrite(state ? &state->definition() : nullptr, FromArrowSchema(*rows->schema()),
                              options, context.now());
  };
  return WriteWith(table, state, options, define, [&](Transaction& transaction) {
    return AppendRows(transaction, table.NewQueries(),
                      FitToTable(rows, *transaction.definition(), context.zone()));
  });
}

void CreateTable(const TableHandle& table, const StatePtr& state, TableSpec spec, CreateMode mode,
                 bool is_managed, const Stream& rows) {
  const std::string& root = table.log.root();
  if (state && mode == CreateMode::kCreate) {
    throw Error(ErrorCode::kAlreadyExists, Format("there is already a table at {}", root),
                "use CREATE OR REPLACE TABLE, which keeps its history");
  }
  if (!state && mode == CreateMode::kReplace) {
    throw Error(ErrorCode::kNotFound, Format("there is no table at {} to replace", root),
                "use CREATE OR REPLACE TABLE");
  }
  Transaction transaction(table.log, state);
  if (rows) spec.schema = FromArrowSchema(*rows->schema());
  transaction.Define(Define(spec, table.log.context().now(), state ? &state->definition() : nullptr));
  transaction.NoteTypedProperties(spec.properties);
  const DefinitionPtr definition = transaction.definition();
  const Queries queries = table.NewQueries();
  RequireEvaluable(*definition, queries);
  if (!spec.cluster_by.empty() || (state && state->Domains().contains(kClusteringDomain))) {
    transaction.SetDomain(ClusteringDomain(*definition, spec.cluster_by));
  }

  std::vector<std::string> clustering;
  for (const ColumnPath& column : spec.cluster_by) clustering.push_back(PathText(column));
  Operation operation{OperationName(mode)};
  operation.parameters.Add("partitionBy", ListJson(definition->metadata().partition_columns))
      .Add("clusterBy", ListJson(clustering))
      .Raw("description", spec.description ? JsonString(*spec.description) : "null")
      .Add("isManaged", std::string(is_managed ? "true" : "false"))
      .Add("properties", PropertiesJson(definition->properties()));
  const Metrics removed = state ? RemoveFiles(transaction, transaction.ReadFiles()) : Metrics();
  if (rows) {
    operation.name += " AS SELECT";
    operation.metrics = AppendRows(transaction, queries, ConformStream(rows)).WriteMetrics();
    operation.metrics.insert(operation.metrics.end(), removed.begin(), removed.end());
  }
  transaction.Commit(operation);
}

}  // namespace upriver
