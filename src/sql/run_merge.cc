#include "base/result_builder.h"
#include "base/text.h"
#include "sql/dml_syntax.h"
#include "sql/error_lines.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

using When = MergeClause::When;
using Action = MergeClause::Action;

/// What expressions call the relation that comes next: its alias, or else its name, if it has one.
NameParts PeekRelationName(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const std::size_t start = cursor.position();
  NameParts name;
  if (cursor.Accept("VALUES")) {
    TakeList(cursor, [&] { TakeExpressionText(cursor); });
  } else if (!SkipParentheses(cursor)) {
    name = TakeTableReference(cursor, statement.options).name;
    SkipParentheses(cursor);
  }
  if (const auto alias = TakeAlias(cursor)) name = {*alias};
  cursor.Seek(start);
  return name;
}

std::vector<Assignment> TakeInsertion(Statement& statement, const InputRelation& source) {
  Cursor& cursor = statement.cursor;
  if (!cursor.At("(")) cursor.Expected("* or a list of columns");
  const std::vector<ColumnPath> columns = TakeColumnPaths(cursor);
  const Token& values = cursor.Peek();
  cursor.Expect("VALUES (");
  const ExpressionTranslator translator({source});
  std::vector<Assignment> assignments;
  TakeList(cursor, [&] { assignments.push_back({{}, TakeValue(statement, translator)}); });
  cursor.Expect(")");
  if (assignments.size() != columns.size()) {
    cursor.Fail(values, Format("INSERT has {} but {}", Plural(std::ssize(columns), "column"),
                               Plural(std::ssize(assignments), "value")));
  }
  for (std::size_t i = 0; i < columns.size(); ++i) assignments[i].column = columns[i];
  return assignments;
}

MergeClause TakeClause(Statement& statement, const InputRelation& target, const InputRelation& source) {
  Cursor& cursor = statement.cursor;
  MergeClause clause;
  std::vector<InputRelation> visible = {target, source};
  if (cursor.Accept("NOT MATCHED BY SOURCE")) {
    clause.when = When::kNotMatchedBySource;
    visible = {target};
  } else if (cursor.Accept("NOT MATCHED BY TARGET") || cursor.Accept("NOT MATCHED")) {
    clause.when = When::kNotMatched;
    visible = {source};
  } else {
    cursor.Expect("MATCHED");
  }
  if (cursor.Accept("AND")) clause.condition = TakeCondition(statement, visible);
  cursor.Expect("THEN");
  if (clause.when == When::kNotMatched) {
    cursor.Expect("INSERT");
    clause.action = Action::kInsert;
    clause.star = cursor.Accept("*");
    if (!clause.star) clause.assignments = TakeInsertion(statement, source);
  } else if (cursor.Accept("DELETE")) {
    clause.action = Action::kDelete;
  } else {
    if (!cursor.Accept("UPDATE SET")) cursor.Expected("UPDATE SET or DELETE");
    clause.star = clause.when == When::kMatched && cursor.Accept("*");
    if (!clause.star) clause.assignments = TakeAssignments(statement, visible);
  }
  return clause;
}

}  // namespace

Stream RunMerge(Statement& statement) {
  Cursor& cursor = statement.cursor;
  MergeSpec spec;
  spec.merge_schema = cursor.Accept("WITH SCHEMA EVOLUTION") || statement.session.settings().merges_schemas();
  cursor.Expect("INTO");
  NamedTarget named = TakeTarget(statement, true);
  cursor.Expect("USING");
  const NameParts source_name = PeekRelationName(statement);
  const std::string_view relation = TakeRelationText(cursor);
  const TranslatedQuery query = ReadPart(statement.text, relation, [&] {
    return TranslateWithColumns(Format("SELECT * FROM {}", relation), statement.options);
  });
  spec.source = query.sql;
  // Under the user's own name where it can be, by which the keys in the condition are recognised.
  spec.source_alias = source_name.empty() ? named.target.alias : source_name.back();
  if (EqualsIgnoreCase(spec.source_alias, named.target.alias)) spec.source_alias += "_source";
  const InputRelation source{query.columns, source_name, spec.source_alias};
  cursor.Expect("ON");
  spec.on = TakeCondition(statement, {named.input, source});
  if (!cursor.At("WHEN")) cursor.Expected("WHEN MATCHED or WHEN NOT MATCHED");
  while (cursor.At("WHEN")) {
    const Token& token = cursor.Take();
    MergeClause clause = TakeClause(statement, named.input, source);
    for (const MergeClause& earlier : spec.clauses) {
      if (earlier.when != clause.when || earlier.condition) continue;
      cursor.Fail(token, "this clause can never apply: an earlier one of its kind has no condition",
                  "put the clause with no condition last");
    }
    spec.clauses.push_back(std::move(clause));
  }
  const EditCounts counts = Apply(PlanMerge(Finish(statement, named), spec)).edited;
  return CountsResult({{"num_affected_rows", counts.affected_rows()},
                       {"num_updated_rows", counts.updated_rows},
                       {"num_deleted_rows", counts.deleted_rows},
                       {"num_inserted_rows", counts.inserted_rows}});
}

}  // namespace upriver
