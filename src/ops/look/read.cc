#include "ops/look/read.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>

#include "base/result_builder.h"
#include "base/status.h"
#include "base/take.h"
#include "base/text.h"
#include "engine/conditions.h"
#include "protocol/arrow_types.h"
#include "scan/table_scan.h"

namespace upriver {
namespace {

ArrayPtr LogicalPartitionValues(const TableDefinition& definition, const FileColumns& chunk) {
  const auto keys = std::make_shared<arrow::StringBuilder>();
  const auto values = std::make_shared<arrow::StringBuilder>();
  arrow::MapBuilder map(arrow::default_memory_pool(), keys, values);
  if (definition.partition_fields().empty()) {
    Check(map.AppendEmptyValues(std::ssize(chunk.rows)));
    return Unwrap(map.Finish());
  }
  std::vector<std::string> physical;
  for (const Field& field : definition.partition_fields()) physical.push_back(definition.PhysicalName(field));
  for (const std::int32_t row : chunk.rows) {
    Check(map.Append());
    for (std::size_t i = 0; i < physical.size(); ++i) {
      const auto value = chunk.partition_value(row, physical[i]);
      Check(keys->Append(definition.partition_fields()[i].name));
      Check(value && !value->empty() ? values->Append(*value) : values->AppendNull());
    }
  }
  return Unwrap(map.Finish());
}

Batch FilesBatch(const ArrowSchemaPtr& schema, const TableDefinition& definition, const FileColumns& chunk) {
  const std::int64_t count = std::ssize(chunk.rows);
  arrow::Int64Builder sizes;
  arrow::Int64Builder deleted;
  Check(sizes.Reserve(count));
  Check(deleted.Reserve(count));
  for (const std::int32_t row : chunk.rows) {
    sizes.UnsafeAppend(chunk.size_bytes(row));
    deleted.UnsafeAppend(chunk.deleted_rows(row));
  }
  const ArrayPtr paths = TakeAscending(chunk.arrays[FileColumns::kPath], chunk.rows);
  return arrow::RecordBatch::Make(
      schema, count,
      {paths, Unwrap(sizes.Finish()), LogicalPartitionValues(definition, chunk), Unwrap(deleted.Finish())});
}

}  // namespace

Stream Read(const TableHandle& table, const StatePtr& state, const ScanOptions& options) {
  const ContextPtr& context = table.shared_context();
  const Type& schema = state->definition().schema();
  if (options.limit && *options.limit < 0) {
    throw Error(ErrorCode::kInvalidArgument, Format("cannot read {} rows", *options.limit),
                "give a limit of 0 or more");
  }
  std::vector<int> columns;
  for (const std::string& name : options.columns) {
    columns.push_back(static_cast<int>(&schema.Get(name) - schema.fields.data()));
  }
  if (columns.empty()) columns = AllColumns(schema);

  Stream rows;
  if (options.where.empty()) {
    rows = ReadSource(context, TableSource(table, state), columns);
  } else {
    const Queries queries(table);
    std::vector<std::string> names;
    for (const int column : columns) names.push_back(QuoteIdentifier(schema.fields[column].name));
    rows = queries.Run(Format("SELECT {} FROM {} AS {} WHERE {}{}", Join(names),
                              queries.Bind(TableSource(table, state)), kConditionAlias,
                              ConditionSql(options.where, schema, queries),
                              options.limit ? Format(" LIMIT {}", *options.limit) : ""));
  }
  return options.limit ? Limit(rows, *options.limit) : rows;
}

Stream ListFiles(const TableHandle& table, const StatePtr& state, const std::string& where) {
  const DefinitionPtr& definition = state->shared_definition();
  const Predicate predicate = PredicateOf(where, definition->schema(), Queries(table));
  const ArrowSchemaPtr schema = arrow::schema(
      {arrow::field("path", arrow::utf8()), arrow::field("size_bytes", arrow::int64()),
       arrow::field("partition_values", StringMapType()), arrow::field("deleted_rows", arrow::int64())});
  FileList files = state->Files(table.context(), FileDetail::kIdentity, predicate);
  std::erase_if(files.chunks, [](const FileColumns& chunk) { return chunk.rows.empty(); });
  return MakeStream(schema, [schema, definition, files = std::move(files), next = std::size_t{0}]() mutable {
    return next < files.chunks.size() ? FilesBatch(schema, *definition, files.chunks[next++]) : nullptr;
  });
}

}  // namespace upriver
