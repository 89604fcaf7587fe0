#include "edit/write_rows.h"
#include <algorithm>
#include "base/result_builder.h"
#include "base/text.h"
#include "edit/overwrite.h"
#include "protocol/clustering.h"
#include "write/definition_change.h"

namespace upriver {

namespace {

void RequireSamePartitioning(const TableDefinition& table, const std::vector<std::string>& asked) {
  const auto& columns = table.metadata().partition_columns;
  if (asked.empty() || std::ranges::equal(asked, columns, EqualsIgnoreCase)) return;
  throw Error(ErrorCode::kInvalidArgument,
              Format("cannot partition by {}: the table is {}", Join(asked),
                     columns.empty() ? "not partitioned" : "partitioned by " + Join(columns)),
              "leave out --partition-by, or repartition it with --mode overwrite --overwrite-schema");
}

std::string OperationName(CreateMode mode) {
  if (mode == CreateMode::kCreate) return "CREATE TABLE";
  return mode == CreateMode::kReplace ? "REPLACE TABLE" : "CREATE OR REPLACE TABLE";
}

}  // namespace

DefinitionPtr DefinitionForWrite(const TableDefinition* table, const Type& incoming,
                                 const WriteOptions& options, Time now) {
  if (options.overwrite_schema && (options.mode != WriteMode::kOverwrite || options.merge_schema)) {
    throw Error(ErrorCode::kInvalidArgument, "--overwrite-schema replaces the table's rows and columns",
                "give it with --mode overwrite, and without --merge-schema");
  }
  if (table == nullptr) return Define({incoming, options.partition_by, options.properties}, now);
  if (options.overwrite_schema || table->schema().fields.empty()) {
    return WithNewSchema(*table, incoming, options.partition_by, options.properties);
  }
  RequireSamePartitioning(*table, options.partition_by);
  const DefinitionPtr changed = options.properties.empty() ? std::make_shared<TableDefinition>(*table)
                                                           : WithProperties(*table, options.properties);
  return WithRoomFor(changed, incoming, options.merge_schema);
}

Stream WriteWith(const TableHandle& table, const StatePtr& state, const WriteOptions& options,
                 const std::function<DefinitionPtr()>& define,
                 const std::function<Appended(Transaction&)>& append) {
  const Context& context = table.log.context();
  const auto result = [](Version version, const Appended& appended) {
    return CountsResult(
        {{"version", version}, {"num_written_rows", appended.rows}, {"num_written_files", appended.files}});
  };
  Transaction transaction(table.log, state);
  if (options.app_id.empty() == options.batch.has_value()) {
    throw Error(ErrorCode::kInvalidArgument,
                "an idempotent write needs both an application id and a batch number",
                "give both or neither");
  }
  if (options.batch) {
    if (const auto last = transaction.ReadBatch(options.app_id); last >= options.batch) {
      context.Note(Format("skipped batch {}: '{}' has already committed batch {}", *options.batch,
                          options.app_id, *last));
      return result(state->version(), {});
    }
    transaction.SetBatch(options.app_id, *options.batch);
  }
  transaction.Define(define());
  transaction.NoteTypedProperties(options.properties);
  if (options.overwrite_schema) {
    RequireEvaluable(*transaction.definition(), table.NewQueries());
    if (state && state->Domains().contains(kClusteringDomain))
      transaction.SetDomain(ClusteringDomain(*transaction.definition(), {}));
  }

  const bool overwrite = options.mode == WriteMode::kOverwrite;
  const Metrics removed = overwrite ? RemoveFiles(transaction, transaction.ReadFiles()) : Metrics();
  const Appended appended = append(transaction);
  if (transaction.is_empty()) return result(state->version(), appended);
  Operation operation = WriteOperation(*transaction.definition(), overwrite, appended, removed);
  if (options.overwrite_schema) operation.parameters.Add("canOverwriteSchema", true);
  if (options.merge_schema) operation.parameters.Add("canMergeSchema", true);
  return result(transaction.Commit(operation), appended);
}

}  // namespace upriver
