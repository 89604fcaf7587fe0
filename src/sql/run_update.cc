// UPDATE, DELETE and TRUNCATE.

#include "base/result_builder.h"
#include "sql/dml_syntax.h"
#include "sql/dry_run_results.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

std::optional<Expression> TakeWhere(Statement& statement, const NamedTarget& named) {
  if (!statement.cursor.Accept("WHERE")) return std::nullopt;
  return TakeCondition(statement, {named.input});
}

Stream AffectedRows(const EditOutcome& outcome) {
  return CountsResult({{"num_affected_rows", outcome.edited.affected_rows()}});
}

}  // namespace

Stream RunUpdate(Statement& statement) {
  NamedTarget named = TakeTarget(statement, true);
  statement.cursor.Expect("SET");
  const std::vector<Assignment> assignments = TakeAssignments(statement, {named.input});
  if (statement.cursor.At("FROM")) Unsupported(statement.cursor, "UPDATE ... FROM", "use MERGE INTO");
  const std::optional<Expression> where = TakeWhere(statement, named);
  return AffectedRows(Apply(PlanUpdate(Finish(statement, named), assignments, where)));
}

Stream RunDelete(Statement& statement) {
  Cursor& cursor = statement.cursor;
  cursor.Expect("FROM");
  NamedTarget named = TakeTarget(statement, true);
  // In Spark, the slip `DELETE FROM t is_stale` takes the word for an alias and deletes every row.
  if (cursor.AtEnd() && named.input.name.size() == 1) cursor.Expected("WHERE after the table's alias");
  const std::optional<Expression> where = TakeWhere(statement, named);
  return AffectedRows(Apply(PlanDelete(Finish(statement, named), where)));
}

Stream RunTruncate(Statement& statement) {
  statement.cursor.Expect("TABLE");
  NamedTarget named = TakeTarget(statement, false);
  if (statement.cursor.At("PARTITION")) {
    Unsupported(statement.cursor, "truncating a partition", "use DELETE FROM ... WHERE");
  }
  return ApplyAndCountIfRehearsed(PlanTruncate(Finish(statement, named)));
}

}  // namespace upriver
