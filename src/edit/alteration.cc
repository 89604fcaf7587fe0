#include "edit/alteration.h"

#include "base/text.h"
#include "scan/table_scan.h"
#include "write/definition_change.h"

namespace upriver {

Alteration::Alteration(const TableHandle& table)
    : plan_(table, table.Latest(), Queries(table)),
      transaction_(*plan_.transaction),
      metadata_(before().metadata()),
      root_{"", before().schema()} {}

void RequireAlterable(const Field& field) {
  if (!field.type.is_user_defined()) return;
  throw Error(ErrorCode::kUnsupported,
              Format("cannot change the user-defined type of the column '{}'", field.name),
              "its class in Spark decides its parts; add another column instead");
}

Field& Alteration::At(const ColumnPath& path) {
  Field* field = &root_;
  for (const std::string& name : SpelledPath(schema(), path)) {
    RequireAlterable(*field);
    field = field->type.Find(name);
  }
  return *field;
}

std::string Alteration::Rows() {
  transaction_.ReadWholeTable();
  transaction_.ForbidRetry();
  return queries().Bind(TableSource(transaction_.table(), transaction_.read()));
}

EditPlan Alteration::Plan(std::string operation, JsonObject parameters) {
  const bool has_new_schema = schema() != before().schema();
  if (has_new_schema) metadata_.schema_json = SchemaJson(schema());
  if (metadata_ != before().metadata())
    transaction_.Define(WithMetadata(*transaction_.definition(), metadata_));
  if (has_new_schema) RequireEvaluable(*transaction_.definition(), queries());
  plan_.always_commits = true;
  plan_.describe = [described = Operation{std::move(operation), std::move(parameters)}](const EditOutcome&) {
    return described;
  };
  return std::move(plan_);
}

}  // namespace upriver
