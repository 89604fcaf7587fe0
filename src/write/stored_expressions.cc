#include "write/stored_expressions.h"

#include <arrow/array/array_primitive.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "base/value_text.h"
#include "protocol/column_path.h"

namespace upriver {
namespace {

std::string Translate(const std::string& text, const std::string& role, const Type& columns,
                      const Queries& queries, const Type& as) {
  try {
    TranslateOptions options = queries.translate_options();
    options.on_collation = RefuseCollation;
    return TranslateExpression(text, {{columns}}, options, as);
  } catch (const Error& error) {
    throw Error(error.code(), Format("cannot evaluate {}: {}", role, error.what()), error.hint());
  }
}

std::string InvariantOf(const Field& field) {
  try {
    const std::string& stored = field.metadata.at(kInvariantKey);
    return nlohmann::json::parse(field.Text(kInvariantKey).value_or(stored))
        .at("expression")
        .at("expression");
  } catch (const nlohmann::json::exception&) {
    throw Error(ErrorCode::kCorrupt,
                Format("the invariant of the column '{}' holds no expression", field.name),
                "no rows can be added until the schema is repaired");
  }
}

/// The rows as they will read back: an empty string in a partition column is stored as NULL.
std::string AsStored(const TableDefinition& table, const std::string& relation) {
  std::vector<std::string> columns;
  for (const Field& field : table.partition_fields()) {
    if (field.type.kind != Type::kString || field.metadata.contains(kGenerationKey)) continue;
    columns.push_back(Format("nullif({0}, '') AS {0}", QuoteIdentifier(field.name)));
  }
  return columns.empty() ? relation : Format("(SELECT * REPLACE ({}) FROM {})", Join(columns), relation);
}

/// A generated value is checked against its expression on every write, so the two must always agree.
void RequireRepeatable(const Field& field) {
  static const std::set<std::string> kVarying = {
      "curdate", "current_date", "current_timestamp", "current_user", "localtimestamp", "now", "rand",
      "randn",   "random",       "shuffle",           "uuid"};
  const std::vector<Token> tokens = Tokenize(field.Text(kGenerationKey).value_or(""));
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const std::string name = Lower(tokens[i].text);
    const bool is_call = tokens[i + 1].Is("(") || name.starts_with("current_");
    if (tokens[i].kind != Token::Kind::kWord || !is_call || !kVarying.contains(name)) continue;
    throw Error(ErrorCode::kInvalidArgument,
                Format("the generated column '{}' cannot use {}, whose value varies", field.name, name),
                "make it the column's DEFAULT instead");
  }
}

}  // namespace

std::string DefaultSql(const Field& field, const Queries& queries) {
  const auto text = field.Text(kDefaultKey);
  if (!text) return Format("CAST(NULL AS {})", DuckDbType(field.type));
  return Translate(*text, Format("the default of '{}'", field.name), Type::Struct({}), queries, field.type);
}

std::string GeneratedSql(const Field& field, const TableDefinition& table, const Queries& queries) {
  return Translate(field.Text(kGenerationKey).value_or(""), Format("the generated column '{}'", field.name),
                   table.schema(), queries, field.type);
}

std::vector<RowCheck> RowChecksOf(const TableDefinition& table) {
  std::vector<RowCheck> checks;
  for (const auto& [name, text] : Constraints(table.properties())) {
    checks.push_back({Format("the CHECK constraint {} ({})", name, text), text});
  }
  AnyField(table.schema(), [&](const Field& field) {
    if (field.metadata.contains(kInvariantKey)) {
      const std::string text = InvariantOf(field);
      checks.push_back({Format("the invariant ({})", text), text});
    }
    return false;
  });
  for (const Field& field : table.schema().fields) {
    if (const auto text = field.Text(kGenerationKey)) {
      checks.push_back(
          {Format("the rule that {} is generated as ({})", field.name, *text),
           Format("{} <=> CAST(({}\n) AS {})", SparkName(field.name), *text, TypeName(field.type))});
    }
  }
  return checks;
}

void RequireChecks(const std::vector<RowCheck>& checks, const TableDefinition& table, const Queries& queries,
                   const std::string& relation) {
  if (checks.empty()) return;
  std::string cases;
  std::vector<std::vector<std::string>> mentioned;
  std::string columns;
  for (std::size_t i = 0; i < checks.size(); ++i) {
    const std::string condition =
        Translate(checks[i].condition, checks[i].description, table.schema(), queries, {Type::kBoolean});
    cases += Format(" WHEN {} IS NOT TRUE THEN {}", condition, i);
    auto& names = mentioned.emplace_back();
    for (const auto& reference : ColumnReferences(checks[i].condition)) {
      const Field* field = table.schema().Find(reference[0]);
      if (field != nullptr && std::ranges::count(names, field->name) == 0) names.push_back(field->name);
    }
  }
  for (const Field& field : table.schema().fields) {
    const auto has = [&](const auto& names) { return std::ranges::count(names, field.name) > 0; };
    if (std::ranges::any_of(mentioned, has)) columns += ", " + QuoteIdentifier(field.name);
  }
  const Batch broken = Collect(
      queries.Run(Format("SELECT * FROM (SELECT CAST(CASE{} END AS BIGINT) AS _upriver_check{} FROM {}) "
                         "WHERE _upriver_check IS NOT NULL LIMIT 1",
                         cases, columns, AsStored(table, relation))));
  if (broken->num_rows() == 0) return;
  const std::int64_t check = static_cast<const arrow::Int64Array&>(*broken->column(0)).Value(0);
  std::vector<std::string> values;
  for (const std::string& name : mentioned[check]) {
    AppendJson(values.emplace_back(name + " = "), *broken->GetColumnByName(name), 0, Zone());
  }
  const bool depends_on_zone = std::ranges::any_of(mentioned[check], [&](const std::string& name) {
    return table.schema().Get(name).type.kind == Type::kTimestamp;
  });
  throw Error(
      ErrorCode::kConstraint,
      Format("a row{} breaks {}", values.empty() ? "" : " with " + Join(values), checks[check].description),
      depends_on_zone
          ? Format("nothing was committed; times were taken in {}, and if the table's writers use "
                   "another zone, give it with --timezone",
                   queries.zone().name())
          : "nothing was committed");
}

void RequireEvaluable(const TableDefinition& table, const Queries& queries) {
  for (const Field& field : table.schema().fields) {
    RequireRepeatable(field);
    if (field.metadata.contains(kDefaultKey)) Drain(queries.Run("SELECT " + DefaultSql(field, queries)));
    for (const auto& reference : ColumnReferences(field.Text(kGenerationKey).value_or("NULL"))) {
      const Field* input = table.schema().Find(reference[0]);
      if (input == nullptr || !input->metadata.contains(kGenerationKey)) continue;
      throw Error(
          ErrorCode::kInvalidArgument,
          Format("the generated column '{}' refers to the generated column '{}'", field.name, input->name),
          "use only ordinary columns in its expression");
    }
  }
  const std::vector<RowCheck> checks = RowChecksOf(table);
  if (!checks.empty()) RequireChecks(checks, table, queries, queries.Bind(BatchesSource(table.schema(), {})));
}

}  // namespace upriver
