#include "base/text.h"
#include "edit/assignments.h"
#include "edit/delete_rows.h"
#include "edit/edit_plan.h"
#include "ops/change/dml.h"
#include "protocol/column_path.h"

namespace upriver {
namespace {

/// The start of an UPDATE or a DELETE, which history counts under `metric`.
EditPlan StartEdit(const Target& target, Operation operation, const std::optional<Expression>& where,
                   const char* metric) {
  const ContextPtr& context = target.table.shared_context();
  operation.parameters.Add("predicate",
                           ListJson(where ? std::vector{where->text} : std::vector<std::string>()));
  EditPlan plan(target.table, target.state, target.queries);
  plan.describe = [=, started = context->now()](const EditOutcome& outcome) {
    Metrics metrics = outcome.edited.FileMetrics();
    metrics.emplace_back(metric, outcome.edited.affected_rows());
    metrics.emplace_back("executionTimeMs", (context->now() - started).count());
    return Operation{operation.name, operation.parameters, std::move(metrics)};
  };
  return plan;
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

EditPlan PlanUpdate(const Target& target, const std::vector<Assignment>& assignments,
                    const std::optional<Expression>& where) {
  EditPlan plan =
      StartEdit(target, {"UPDATE", JsonObject().Add("set", SetText(assignments))}, where, "numUpdatedRows");
  plan.transaction->RequireRemovable();
  const TableDefinition& definition = target.state->definition();
  const Queries& queries = target.queries;
  PlanEditWhere(plan, target, where);
  const std::string alias = QuoteIdentifier(target.alias);
  const std::string from = plan.edit->rows() + " AS " + alias;
  const auto values =
      NewValues(target, definition.schema(), TypeAssignments(target, definition.schema(), assignments, from),
                RowKind::kUpdated);

  // Columns that stay are not read here, unless a stored expression may need them.
  const bool needs_whole_rows = !RowChecksOf(definition).empty();
  std::vector<std::string> items = {ActionSql(RowAction::kUpdate) + " AS " + kActionField, kFileField,
                                    kRowField};
  std::vector<std::string> generated;
  for (const Field& field : definition.schema().fields) {
    const std::string name = QuoteIdentifier(field.name);
    if (values.contains(field.name)) {
      items.push_back(values.at(field.name) + " AS " + name);
    } else if (needs_whole_rows) {
      items.push_back(alias + "." + name);
      if (field.metadata.contains(kGenerationKey))
        generated.push_back(GeneratedSql(field, definition, queries) + " AS " + name);
    }
  }
  std::string query = Format("SELECT {} FROM {} WHERE {}", Join(items), from, where ? where->duckdb : "true");
  if (!generated.empty()) query = Format("SELECT * REPLACE ({}) FROM ({})", Join(generated), query);

  plan.changes = queries.Materialize(query);
  return plan;
}

EditPlan PlanDelete(const Target& target, const std::optional<Expression>& where) {
  EditPlan plan = StartEdit(target, {"DELETE"}, where, "numDeletedRows");
  PlanDeletion(plan, target, where);
  return plan;
}

EditPlan PlanTruncate(const Target& target) {
  EditPlan plan(target.table, target.state, target.queries);
  plan.RemoveFiles(plan.transaction->ReadFiles());
  plan.describe = [](const EditOutcome& outcome) {
    return Operation{.name = "TRUNCATE", .metrics = RemovalMetrics(outcome.edited)};
  };
  return plan;
}

}  // namespace upriver
