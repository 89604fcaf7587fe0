#include "base/result_builder.h"
#include "base/text.h"
#include "edit/assignments.h"
#include "edit/delete_rows.h"
#include "edit/overwrite.h"
#include "ops/change/dml.h"
#include "protocol/column_path.h"

namespace upriver {
namespace {

Stream CommitEdit(Transaction& transaction, Operation operation, const std::optional<Expression>& where,
                  const char* metric, const EditCounts& counts, Time started) {
  operation.parameters.Add("predicate",
                           ListJson(where ? std::vector{where->text} : std::vector<std::string>()));
  operation.metrics = counts.FileMetrics();
  operation.metrics.emplace_back(metric, counts.affected_rows());
  operation.metrics.emplace_back("executionTimeMs", (transaction.log().context().now() - started).count());
  if (!transaction.is_empty()) transaction.Commit(operation);
  return CountsResult({{"num_affected_rows", counts.affected_rows()}});
}

std::string SetText(const std::vector<Assignment>& assignments) {
  std::vector<std::string> items;
  for (const Assignment& assignment : assignments) {
    items.push_back(PathText(assignment.column) + " = " +
                    (assignment.value ? assignment.value->text : "DEFAULT"));
  }
  return Join(items);
}

}  // namespace

Stream Update(const Target& target, const std::vector<Assignment>& assignments,
              const std::optional<Expression>& where) {
  const Time started = target.table.log.context().now();
  Transaction transaction(target.table.log, target.state);
  transaction.RequireRemovable();
  const TableDefinition& table = target.state->definition();
  const Queries& queries = target.queries;
  RowEdit edit = EditWhere(transaction, target, where);
  const std::string alias = QuoteIdentifier(target.alias);
  const std::string from = edit.rows() + " AS " + alias;
  const auto values = NewValues(
      target, table.schema(), TypeAssignments(target, table.schema(), assignments, from), RowKind::kUpdated);

  // Columns that stay are not read here, unless a stored expression may need them.
  const bool needs_whole_rows = !RowChecksOf(table).empty();
  std::vector<std::string> items = {ActionSql(RowAction::kUpdate) + " AS " + kActionField, kFileField,
                                    kRowField};
  std::vector<std::string> generated;
  for (const Field& field : table.schema().fields) {
    const std::string name = QuoteIdentifier(field.name);
    if (values.contains(field.name)) {
      items.push_back(values.at(field.name) + " AS " + name);
    } else if (needs_whole_rows) {
      items.push_back(alias + "." + name);
      if (field.metadata.contains(kGenerationKey))
        generated.push_back(GeneratedSql(field, table, queries) + " AS " + name);
    }
  }
  std::string query = Format("SELECT {} FROM {} WHERE {}", Join(items), from, where ? where->duckdb : "true");
  if (!generated.empty()) query = Format("SELECT * REPLACE ({}) FROM ({})", Join(generated), query);

  Operation operation{"UPDATE"};
  operation.parameters.Add("set", SetText(assignments));
  return CommitEdit(transaction, operation, where, "numUpdatedRows", edit.Apply(queries.Materialize(query)),
                    started);
}

Stream Delete(const Target& target, const std::optional<Expression>& where) {
  const Time started = target.table.log.context().now();
  Transaction transaction(target.table.log, target.state);
  return CommitEdit(transaction, {"DELETE"}, where, "numDeletedRows", DeleteRows(transaction, target, where),
                    started);
}

Stream Truncate(const Target& target) {
  Transaction transaction(target.table.log, target.state);
  const Metrics metrics = RemoveFiles(transaction, transaction.ReadFiles());
  if (!transaction.is_empty()) transaction.Commit({.name = "TRUNCATE", .metrics = metrics});
  return NoResult();
}

}  // namespace upriver
