#include "sql/dry_run_results.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <vector>

#include "base/result_builder.h"
#include "base/text.h"
#include "base/value_text.h"

namespace upriver {

Stream ApplyAndCountIfRehearsed(EditPlan plan) {
  if (!plan.transaction->table().is_rehearsal()) {
    Apply(std::move(plan));
    return NoResult();
  }
  // An overwrite removes files without counting their rows, and a dynamic one knows which only at its end.
  std::int64_t overwritten_rows = 0;
  const bool counts_rows = plan.edit || plan.so_far.edited.deleted_rows > 0;
  plan.describe = [&, describe = plan.describe,
                   &transaction = *plan.transaction](const EditOutcome& outcome) {
    if (!counts_rows) {
      for (const DataFile& file : transaction.actions().removes)
        overwritten_rows += transaction.table().files().CountStoredRows(file) - file.deleted_rows();
    }
    return describe(outcome);
  };
  const EditOutcome outcome = Apply(std::move(plan));
  const std::int64_t deleted = outcome.edited.deleted_rows + overwritten_rows;
  return CountsResult({{"num_affected_rows", outcome.appended.rows + deleted},
                       {"num_deleted_rows", deleted},
                       {"num_inserted_rows", outcome.appended.rows}});
}

Stream ActionRows(const DryRun& dry_run) {
  ResultBuilder rows({arrow::field("would", arrow::utf8())});
  for (const std::string& action : dry_run.actions()) rows.Add({action});
  if (dry_run.actions().empty()) rows.Add({"change nothing"});
  return rows.Finish();
}

std::string ResultSummary(const Batch& result, const Zone& zone) {
  std::vector<std::string> parts;
  if (const ArrayPtr actions = result->GetColumnByName("would")) {
    for (std::int64_t row = 0; row < actions->length(); ++row)
      parts.push_back(ValueText(*actions, row, zone));
    return "would " + Join(parts, "; ");
  }
  if (result->num_rows() != 1) return "would give " + Plural(result->num_rows(), "row");
  for (int i = 0; i < result->num_columns(); ++i) {
    const arrow::Array& column = *result->column(i);
    if (!column.IsNull(0))
      parts.push_back(Format("{} = {}", result->column_name(i), ValueText(column, 0, zone)));
  }
  return "would give " + Join(parts);
}

}  // namespace upriver
