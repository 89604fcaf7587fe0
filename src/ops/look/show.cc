#include "ops/look/show.h"

#include <arrow/type.h>

#include <set>

#include "base/result_builder.h"
#include "base/text.h"
#include "protocol/clustering.h"
#include "write/partitioning.h"

namespace upriver {
namespace {

arrow::FieldVector TextFields(const std::vector<std::string>& names) {
  arrow::FieldVector fields;
  for (const std::string& name : names) fields.push_back(arrow::field(name, arrow::utf8()));
  return fields;
}

arrow::FieldVector DescriptionFields() { return TextFields({"col_name", "data_type", "comment"}); }

void AddColumnRow(ResultBuilder& rows, const std::string& name, const Field& field) {
  rows.Add({name, field.Text(kCharVarcharKey).value_or(TypeName(field.type)), field.Text(kCommentKey)});
}

void AddSection(ResultBuilder& rows, const char* title, const Type& schema,
                const std::vector<ColumnPath>& columns) {
  if (columns.empty()) return;
  rows.Add({title, "", ""});
  rows.Add({"# col_name", "data_type", "comment"});
  for (const ColumnPath& path : columns)
    AddColumnRow(rows, Join(path, "."), *FieldsAlong(schema, path).back());
}

std::vector<ColumnPath> PartitionPaths(const TableDefinition& definition) {
  std::vector<ColumnPath> paths;
  for (const Field& field : definition.partition_fields()) paths.push_back({field.name});
  return paths;
}

std::string ColumnSql(const Field& field, bool is_nested);

std::string TypeSql(const Type& type) {
  if (!type.is_nested()) return Upper(TypeName(type));
  std::vector<std::string> parts;
  for (const Field& field : type.fields) {
    parts.push_back(type.kind == Type::kStruct ? ColumnSql(field, true) : TypeSql(field.type));
  }
  return Format("{}<{}>",
                type.kind == Type::kStruct ? "STRUCT"
                : type.kind == Type::kMap  ? "MAP"
                                           : "ARRAY",
                Join(parts));
}

std::string ColumnSql(const Field& field, bool is_nested) {
  const auto declared = field.Text(kCharVarcharKey);
  std::string sql = SparkName(field.name) + (is_nested ? ": " : " ") + declared.value_or(TypeSql(field.type));
  if (!field.nullable) sql += " NOT NULL";
  if (const auto text = field.Text(kDefaultKey)) sql += " DEFAULT " + *text;
  if (const auto text = field.Text(kGenerationKey)) sql += Format(" GENERATED ALWAYS AS ({})", *text);
  if (const auto start = field.Number(kIdentityStartKey)) {
    sql += Format(" GENERATED {} AS IDENTITY (START WITH {} INCREMENT BY {})",
                  IsEnabled(field.metadata, kIdentityExplicitKey) ? "BY DEFAULT" : "ALWAYS", *start,
                  field.Number(kIdentityStepKey).value_or(1));
  }
  if (const auto text = field.Text(kCommentKey)) sql += " COMMENT " + SparkString(*text);
  return sql;
}

}  // namespace

std::string SparkString(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    // A script would take ${ for the start of a variable.
    if (c == '\\' || c == '\'' || (c == '{' && quoted.back() == '$')) quoted += '\\';
    quoted += c;
  }
  return quoted + "'";
}

Properties ShownProperties(const TableDefinition& definition) {
  Properties properties = definition.properties();
  properties[kMinReaderVersion] = std::to_string(definition.protocol().reader_version);
  properties[kMinWriterVersion] = std::to_string(definition.protocol().writer_version);
  for (const std::string& feature : definition.protocol().writer_features)
    properties[kFeaturePrefix + feature] = "supported";
  return properties;
}

Stream ShowProperties(const TableDefinition& definition, const std::optional<std::string>& key) {
  const Properties properties = ShownProperties(definition);
  ResultBuilder rows(TextFields({"key", "value"}));
  for (const auto& [name, value] : properties) {
    if (!key || CanonicalKey(*key) == name) rows.Add({name, value});
  }
  if (key && !properties.contains(CanonicalKey(*key))) rows.Add({*key, Cell()});
  return rows.Finish();
}

Stream ShowPartitions(const TableHandle& table, const TableState& state) {
  const TableDefinition& definition = state.definition();
  if (definition.partition_fields().empty()) {
    throw Error(ErrorCode::kInvalidArgument, Format("{} is not partitioned", state.root()));
  }
  std::set<PartitionKey> seen;
  std::set<std::string> partitions;
  state.Files(table.context(), FileDetail::kIdentity).ForEach([&](const DataFile& file) {
    if (!seen.insert(PartitionOf(definition, file, table.context())).second) return;
    std::vector<std::string> parts;
    for (const Field& field : definition.partition_fields()) {
      auto value = FindValue(file.partition_values, definition.PhysicalName(field));
      if (value && field.type.kind != Type::kString && field.type.kind != Type::kBinary) value = Trim(*value);
      parts.push_back(Format("{}={}", field.name, value && !value->empty() ? *value : "null"));
    }
    partitions.insert(Join(parts, "/"));
  });
  ResultBuilder rows(TextFields({"partition"}));
  for (const std::string& partition : partitions) rows.Add({partition});
  return rows.Finish();
}

Stream ShowCreateTable(const TableHandle& table, const TableState& state,
                       const std::optional<std::string>& name) {
  const TableDefinition& definition = state.definition();
  const std::string label = name ? PathText(Split(*name, '.')) : PathText({"delta", state.root()});
  std::vector<std::string> columns;
  for (const Field& field : definition.schema().fields) columns.push_back(ColumnSql(field, false));
  std::string sql = Format("CREATE TABLE {} (\n  {})\nUSING DELTA", label, Join(columns, ",\n  "));
  const auto add_list = [&](std::string_view clause, const std::vector<std::string>& items,
                            std::string_view gap) {
    if (!items.empty()) sql += Format("\n{} ({})", clause, Join(items, gap));
  };
  add_list("PARTITIONED BY", PathTexts(PartitionPaths(definition)), ", ");
  add_list("CLUSTER BY", PathTexts(ClusteringColumns(definition, state.Domains(table.context()))), ", ");
  if (const auto& text = definition.metadata().description) sql += "\nCOMMENT " + SparkString(*text);
  std::vector<std::string> properties;
  for (const auto& [key, value] : definition.properties()) {
    if (IsManagedProperty(key) || key.starts_with(kConstraintPrefix)) continue;
    properties.push_back(Format("{} = {}", SparkString(key), SparkString(value)));
  }
  add_list("TBLPROPERTIES", properties, ",\n  ");
  for (const auto& [constraint, text] : Constraints(definition.properties())) {
    sql += Format(";\nALTER TABLE {} ADD CONSTRAINT {} CHECK ({})", label, SparkName(constraint), text);
  }
  ResultBuilder rows(TextFields({"createtab_stmt"}));
  rows.Add({sql});
  return rows.Finish();
}

Stream DescribeColumns(const Type& schema) {
  ResultBuilder rows(DescriptionFields());
  for (const Field& field : schema.fields) AddColumnRow(rows, field.name, field);
  return rows.Finish();
}

Stream DescribeTable(const TableHandle& table, const TableState& state,
                     const std::optional<std::string>& name, bool is_extended) {
  const TableDefinition& definition = state.definition();
  ResultBuilder rows(DescriptionFields());
  for (const Field& field : definition.schema().fields) AddColumnRow(rows, field.name, field);
  AddSection(rows, "# Partition Information", definition.schema(), PartitionPaths(definition));
  AddSection(rows, "# Clustering Information", definition.schema(),
             ClusteringColumns(definition, state.Domains(table.context())));
  if (!is_extended) return rows.Finish();
  std::vector<std::string> properties;
  for (const auto& [key, value] : ShownProperties(definition))
    properties.push_back(Format("{}={}", key, value));
  rows.Add({"", "", ""});
  rows.Add({"# Detailed Table Information", "", ""});
  if (name) rows.Add({"Name", *name, ""});
  if (const auto& text = definition.metadata().description) rows.Add({"Comment", *text, ""});
  rows.Add({"Location", state.root(), ""});
  rows.Add({"Provider", "delta", ""});
  rows.Add({"Table Properties", "[" + Join(properties, ",") + "]", ""});
  return rows.Finish();
}

}  // namespace upriver
