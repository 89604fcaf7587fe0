#include <algorithm>

#include "base/text.h"
#include "sql/dml_syntax.h"
#include "sql/dry_run_results.h"
#include "sql/syntax.h"

namespace upriver {
namespace {

/// PARTITION (a = 1, b). A column with no value comes from the query, as it would anyway.
std::vector<Assignment> TakePartition(Statement& statement, const TableDefinition& table) {
  Cursor& cursor = statement.cursor;
  const ExpressionTranslator without_columns(std::vector<InputRelation>{});
  std::vector<Assignment> constants;
  cursor.Expect("(");
  TakeList(cursor, [&] {
    const Token& token = cursor.Peek();
    const Field& field = table.schema().Get(cursor.TakeName());
    if (!table.IsPartition(field)) cursor.Fail(token, Format("{} is not a partition column", field.name));
    if (cursor.Accept("=")) constants.push_back({{field.name}, TakeValue(statement, without_columns)});
  });
  cursor.Expect(")");
  return constants;
}

bool AtColumnList(const Cursor& cursor) {
  return cursor.At("(") && cursor.Peek(1).is_name() && (cursor.Peek(2).Is(",") || cursor.Peek(2).Is(")"));
}

/// The columns that a query's stand for, by position.
std::vector<std::string> ColumnsFilled(const InsertSpec& spec, const Type& schema) {
  if (!spec.columns.empty()) return spec.columns;
  std::vector<std::string> names;
  for (const Field& field : schema.fields) {
    const auto is_it = [&](const Assignment& constant) { return constant.column[0] == field.name; };
    if (std::ranges::none_of(spec.partition, is_it)) names.push_back(field.name);
  }
  return names;
}

/// The text of each value in each row, if the query is a VALUES list that holds a DEFAULT.
std::vector<std::vector<std::string>> RowsWithDefaults(std::string_view query) {
  Cursor cursor(query);
  std::vector<std::vector<std::string>> rows;
  if (!cursor.At("VALUES (")) return rows;
  while (!cursor.AtEnd() && !cursor.At("DEFAULT ,") && !cursor.At("DEFAULT )")) cursor.Take();
  if (cursor.AtEnd()) return rows;
  cursor.Seek(1);
  TakeList(cursor, [&] {
    std::vector<std::string>& row = rows.emplace_back();
    cursor.Expect("(");
    TakeList(cursor, [&] { row.emplace_back(cursor.Accept("DEFAULT") ? "" : TakeExpressionText(cursor)); });
    cursor.Expect(")");
  });
  cursor.ExpectEnd();
  return rows;
}

/// The query without its DEFAULTs. A column that has nothing else is left out of `spec`, for the table to
/// fill in its own way; elsewhere the column's default expression takes the word's place.
std::string WithoutDefaults(std::string_view query, const Target& target, InsertSpec& spec) {
  const Type& schema = target.state->definition().schema();
  const Queries& queries = target.queries;
  const auto rows = RowsWithDefaults(query);
  if (rows.empty()) return std::string(query);
  const std::vector<std::string> columns = ColumnsFilled(spec, schema);
  if (std::ranges::any_of(rows, [&](const auto& row) { return row.size() != columns.size(); })) {
    throw Error(ErrorCode::kSql, Format("each row needs a value for each of {}", Join(columns)));
  }
  spec.columns.clear();
  std::vector<std::vector<std::string>> kept(rows.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Field& field = schema.Get(columns[i]);
    const bool is_computed =
        field.metadata.contains(kGenerationKey) || field.metadata.contains(kIdentityStartKey);
    const std::size_t defaults = std::ranges::count_if(rows, [&](const auto& row) { return row[i].empty(); });
    if (is_computed && defaults == rows.size()) continue;
    if (is_computed && defaults > 0) {
      throw Error(ErrorCode::kUnsupported, Format("{} is DEFAULT in only some of the rows", field.name),
                  "insert those rows in a statement of their own");
    }
    spec.columns.push_back(field.name);
    const std::string fallback = Format("({}\n)", field.Text(kDefaultKey).value_or("NULL"));
    // Text from a table is untrusted: it must be one scalar expression before it joins the query.
    if (defaults > 0)
      TranslateExpression(field.Text(kDefaultKey).value_or("NULL"), {}, queries.translate_options());
    for (std::size_t r = 0; r < rows.size(); ++r)
      kept[r].push_back(rows[r][i].empty() ? fallback : rows[r][i]);
  }
  if (spec.columns.empty())
    throw Error(ErrorCode::kUnsupported, "a row needs one value that is not generated");
  std::vector<std::string> texts(kept.size());
  std::ranges::transform(kept, texts.begin(), [](const auto& row) { return "(" + Join(row) + ")"; });
  return "VALUES " + Join(texts);
}

}  // namespace

Stream RunInsert(Statement& statement) {
  Cursor& cursor = statement.cursor;
  const SqlSettings& settings = statement.session.settings();
  InsertSpec spec;
  spec.merge_schema = cursor.Accept("WITH SCHEMA EVOLUTION") || settings.merges_schemas();
  spec.overwrite = cursor.Accept("OVERWRITE");
  spec.dynamic_partitions = spec.overwrite && settings.overwrites_dynamically();
  if (!spec.overwrite && !cursor.Accept("INTO")) cursor.Expected("INTO or OVERWRITE");
  cursor.Accept("TABLE");
  NamedTarget named = TakeTarget(statement, false);
  const TableDefinition& table = named.target.state->definition();

  if (AtColumnList(cursor)) spec.columns = cursor.TakeNameList();
  if (cursor.Accept("PARTITION")) spec.partition = TakePartition(statement, table);
  if (spec.columns.empty() && AtColumnList(cursor)) spec.columns = cursor.TakeNameList();
  spec.by_name = spec.columns.empty() && cursor.Accept("BY NAME");
  if (!spec.overwrite && cursor.Accept("REPLACE WHERE")) {
    spec.replace_where = TakeCondition(statement, {named.input});
    spec.overwrite = true;
  }
  if (!AtQuery(cursor)) cursor.Expected("VALUES or a query");
  const std::string_view query = TakeQueryText(cursor);
  cursor.ExpectEnd();
  spec.query = statement.Translate(query, WithoutDefaults(query, named.target, spec));
  return ApplyAndCountIfRehearsed(PlanInsert(Finish(statement, named), spec));
}

}  // namespace upriver
