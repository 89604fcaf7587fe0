#include "edit/write_rows.h"
#include <algorithm>
#include "base/result_builder.h"
#include "base/text.h"
#include "edit/edit_plan.h"
#include "protocol/clustering.h"
#include "write/definition_change.h"

namespace upriver {

namespace {

void RequireSamePartitioning(const TableDefinition& definition, const std::vector<std::string>& asked) {
  const auto& columns = definition.metadata().partition_columns;
  if (asked.empty() || std::ranges::equal(asked, columns, EqualsIgnoreCase)) return;
  throw Error(ErrorCode::kInvalidArgument,
              Format("cannot partition by {}: the table is {}", Join(asked),
                     columns.empty() ? "not partitioned" : "partitioned by " + Join(columns)),
              "leave out --partition-by, or repartition it with --mode overwrite --overwrite-schema");
}

}  // namespace

DefinitionPtr DefinitionForWrite(const TableDefinition* definition, const Type& incoming,
                                 const WriteOptions& options, Time now) {
  if (options.overwrite_schema && (options.mode != WriteMode::kOverwrite || options.merge_schema)) {
    throw Error(ErrorCode::kInvalidArgument, "--overwrite-schema replaces the table's rows and columns",
                "give it with --mode overwrite, and without --merge-schema");
  }
  if (definition == nullptr) return Define({incoming, options.partition_by, options.properties}, now);
  if (options.overwrite_schema || definition->schema().fields.empty()) {
    return WithNewSchema(*definition, incoming, options.partition_by, options.properties);
  }
  RequireSamePartitioning(*definition, options.partition_by);
  const DefinitionPtr changed = options.properties.empty() ? std::make_shared<TableDefinition>(*definition)
                                                           : WithProperties(*definition, options.properties);
  return WithRoomFor(changed, incoming, options.merge_schema);
}

std::optional<EditPlan> PlanWriteOf(const TableHandle& table, const StatePtr& state,
                                    const WriteOptions& options,
                                    const std::function<DefinitionPtr()>& define) {
  const Context& context = table.context();
  EditPlan plan(table, state, Queries(table));
  Transaction& transaction = *plan.transaction;
  if (options.app_id.empty() == options.batch.has_value()) {
    throw Error(ErrorCode::kInvalidArgument,
                "an idempotent write needs both an application id and a batch number",
                "give both or neither");
  }
  if (options.batch) {
    if (const auto last = transaction.ReadBatch(options.app_id); last >= options.batch) {
      context.Note(Format("skipped batch {}: '{}' has already committed batch {}", *options.batch,
                          options.app_id, *last));
      return std::nullopt;
    }
    transaction.SetBatch(options.app_id, *options.batch);
  }
  transaction.Define(define());
  transaction.NoteTypedProperties(options.properties);
  if (options.overwrite_schema) {
    RequireEvaluable(*transaction.definition(), Queries(table));
    if (state && state->Domains(table.context()).contains(kClusteringDomain))
      transaction.SetDomain(ClusteringDomain(*transaction.definition(), {}));
  }

  const bool overwrite = options.mode == WriteMode::kOverwrite;
  if (overwrite) plan.RemoveFiles(transaction.ReadFiles());
  plan.describe = [=, definition = transaction.definition()](const EditOutcome& outcome) {
    Operation operation = WriteOperation(*definition, overwrite, outcome.appended,
                                         overwrite ? RemovalMetrics(outcome.edited) : Metrics());
    if (options.overwrite_schema) operation.parameters.Add("canOverwriteSchema", true);
    if (options.merge_schema) operation.parameters.Add("canMergeSchema", true);
    return operation;
  };
  return plan;
}

Stream ApplyWrite(const StatePtr& state, std::optional<EditPlan> plan) {
  const EditOutcome outcome = plan ? Apply(std::move(*plan)) : EditOutcome();
  return CountsResult({{"version", outcome.version ? *outcome.version : state->version()},
                       {"num_written_rows", outcome.appended.rows},
                       {"num_written_files", outcome.appended.files}});
}

}  // namespace upriver
