#include "edit/partition_match.h"

#include <arrow/record_batch.h>

#include <map>

#include "base/status.h"
#include "base/text.h"
#include "dialect/lexer.h"
#include "edit/file_edits.h"
#include "protocol/arrow_types.h"
#include "scan/table_scan.h"

namespace upriver {
namespace {

/// A row for each partition: its values, then its number under the name kFileField.
SourcePtr PartitionRows(const TableDefinition& table, const std::vector<const DataFile*>& samples,
                        const Context& context) {
  Type schema = Type::Struct(table.partition_fields());
  schema.fields.push_back({kFileField, {Type::kLong}});
  std::vector<Batch> rows;
  const ArrowSchemaPtr arrow_schema = ToArrowSchema(schema);
  for (const DataFile* file : samples) {
    arrow::ArrayVector columns;
    for (const Field& field : table.partition_fields()) {
      const auto text = FindValue(file->partition_values, table.PhysicalName(field));
      columns.push_back(Repeat(ParsePartitionValue(text, field, context), field.type, 1));
    }
    columns.push_back(Repeat(Int128{std::ssize(rows)}, {Type::kLong}, 1));
    rows.push_back(arrow::RecordBatch::Make(arrow_schema, 1, std::move(columns)));
  }
  return BatchesSource(std::move(schema), {Collect(StreamOf(arrow_schema, std::move(rows)))});
}

}  // namespace

bool IsOnPartitions(const TableDefinition& table, const std::string& where) {
  const std::vector<Token> tokens = Tokenize(where);
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const Token& next = tokens[i + 1];
    const auto is_called = [&](const char* name) {
      return token.is_name() && EqualsIgnoreCase(token.text, name) && next.Is("(");
    };
    if (std::ranges::any_of(std::array{"rand", "randn", "random", "shuffle", "uuid"}, is_called))
      return false;
    // Such a star stands for columns, as in struct(*).
    if (next.Is("*") && (token.Is("(") || token.Is(",") || token.Is("."))) return false;
  }
  return std::ranges::all_of(ColumnReferences(where), [&](const std::vector<std::string>& name) {
    // A longer name may start with the table's alias, or be a field of a struct that is named like a
    // partition.
    const auto is_stored = [&](const std::string& part) {
      const Field* field = table.schema().Find(part);
      return field != nullptr && !table.IsPartition(*field);
    };
    return table.schema().Find(name.back()) != nullptr && std::ranges::none_of(name, is_stored);
  });
}

std::vector<DataFile> MatchingPartitions(const TableDefinition& table, std::vector<DataFile> files,
                                         const Queries& queries, const std::string& alias,
                                         const std::string& condition, const Context& context) {
  if (files.empty()) return files;
  std::map<StringPairs, std::size_t> numbers;
  std::vector<const DataFile*> samples;
  for (const DataFile& file : files) {
    if (numbers.emplace(file.partition_values, samples.size()).second) samples.push_back(&file);
  }
  const Batch matches = Collect(queries.Run(Format("SELECT {} FROM {} AS {} WHERE {}", kFileField,
                                                   queries.Bind(PartitionRows(table, samples, context)),
                                                   QuoteIdentifier(alias), condition)));
  std::vector<bool> is_match(samples.size());
  for (std::int64_t i = 0; i < matches->num_rows(); ++i) is_match[Longs(matches, 0)[i]] = true;
  std::erase_if(files, [&](const DataFile& file) { return !is_match[numbers.at(file.partition_values)]; });
  return files;
}

}  // namespace upriver
