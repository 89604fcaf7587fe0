#include "ops/change/write.h"

#include <algorithm>

#include "base/result_builder.h"
#include "base/text.h"
#include "edit/edit_plan.h"
#include "edit/fit_rows.h"
#include "edit/write_rows.h"
#include "protocol/arrow_types.h"
#include "protocol/clustering.h"
#include "protocol/conform.h"
#include "write/append.h"

namespace upriver {
namespace {

std::string OperationName(CreateMode mode) {
  if (mode == CreateMode::kCreate) return "CREATE TABLE";
  return mode == CreateMode::kReplace ? "REPLACE TABLE" : "CREATE OR REPLACE TABLE";
}

}  // namespace

Stream Write(const TableHandle& table, const StatePtr& state, const Stream& rows,
             const WriteOptions& options) {
  const Context& context = table.context();
  const auto define = [&] {
    return DefinitionForWrite(state ? &state->definition() : nullptr, FromArrowSchema(*rows->schema()),
                              options, context.now());
  };
  std::optional<EditPlan> plan = PlanWriteOf(table, state, options, define);
  if (plan) plan->new_rows = FitToTable(rows, *plan->transaction->definition(), context.zone());
  return ApplyWrite(state, std::move(plan));
}

EditPlan PlanCreateTable(const TableHandle& table, const StatePtr& state, TableSpec spec, CreateMode mode,
                         bool is_managed, const Stream& rows) {
  const std::string& root = table.root();
  if (state && mode == CreateMode::kCreate) {
    throw Error(ErrorCode::kAlreadyExists, Format("there is already a table at {}", root),
                "use CREATE OR REPLACE TABLE, which keeps its history");
  }
  if (!state && mode == CreateMode::kReplace) {
    throw Error(ErrorCode::kNotFound, Format("there is no table at {} to replace", root),
                "use CREATE OR REPLACE TABLE");
  }
  EditPlan plan(table, state, Queries(table));
  Transaction& transaction = *plan.transaction;
  if (rows) spec.schema = FromArrowSchema(*rows->schema());
  transaction.Define(Define(spec, table.context().now(), state ? &state->definition() : nullptr));
  transaction.NoteTypedProperties(spec.properties);
  const DefinitionPtr definition = transaction.definition();
  RequireEvaluable(*definition, plan.queries);
  if (!spec.cluster_by.empty() || (state && state->Domains(table.context()).contains(kClusteringDomain))) {
    transaction.SetDomain(ClusteringDomain(*definition, spec.cluster_by));
  }

  std::vector<std::string> clustering;
  for (const ColumnPath& column : spec.cluster_by) clustering.push_back(PathText(column));
  Operation operation{OperationName(mode)};
  operation.parameters.Add("partitionBy", ListJson(definition->metadata().partition_columns))
      .Add("clusterBy", ListJson(clustering))
      .Raw("description", spec.description ? JsonString(*spec.description) : "null")
      .Add("isManaged", std::string(is_managed || table.log().catalog() != nullptr ? "true" : "false"))
      .Add("properties", PropertiesJson(definition->properties()));
  if (state) plan.RemoveFiles(transaction.ReadFiles());
  if (rows) plan.new_rows = ConformStream(rows);
  plan.always_commits = true;
  plan.describe = [operation, has_rows = rows != nullptr,
                   replaces = state != nullptr](const EditOutcome& outcome) {
    if (!has_rows) return Operation(operation);
    Metrics metrics = outcome.appended.WriteMetrics();
    if (replaces) std::ranges::copy(RemovalMetrics(outcome.edited), std::back_inserter(metrics));
    return Operation{operation.name + " AS SELECT", operation.parameters, std::move(metrics)};
  };
  return plan;
}

}  // namespace upriver
