#include "edit/fit_rows.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>

#include "base/status.h"
#include "base/text.h"
#include "edit/carried_values.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "protocol/field_index.h"
#include "protocol/value.h"
#include "write/identity.h"

namespace upriver {
namespace {

bool IsTimestamp(const Type& type) {
  return type.kind == Type::kTimestamp || type.kind == Type::kTimestampNtz;
}

/// Between instants and local times, by the session's zone.
ArrayPtr ShiftZone(const arrow::TimestampArray& times, const Type& to, const Zone& zone) {
  arrow::TimestampBuilder builder(ToArrow(to), arrow::default_memory_pool());
  for (const std::optional<std::int64_t> time : times) {
    Check(!time ? builder.AppendNull()
          : to.kind == Type::kTimestamp
              ? builder.Append(zone.ToUtc(*time))
              : builder.Append(*time + zone.OffsetSeconds(*time) * kMicrosPerSecond));
  }
  return Unwrap(builder.Finish());
}

/// Shifts the timestamps, at any depth, that were of the other kind before `array` was conformed to `to`.
ArrayPtr ShiftZones(const ArrayPtr& array, const Type& from, const Type& to, const Zone& zone) {
  if (IsTimestamp(from) && IsTimestamp(to) && from.kind != to.kind) {
    return ShiftZone(static_cast<const arrow::TimestampArray&>(*array), to, zone);
  }
  if (!to.is_nested() || from.kind != to.kind) return array;
  const auto data = array->data()->Copy();
  auto* children = &data->child_data;
  if (to.kind == Type::kMap) children = &(data->child_data[0] = data->child_data[0]->Copy())->child_data;
  const FieldIndex given_fields(from);
  for (std::size_t i = 0; i < to.fields.size(); ++i) {
    const Field* given = given_fields.Find(to.fields[i].name);
    auto& child = (*children)[i];
    if (given != nullptr)
      child = ShiftZones(arrow::MakeArray(child), given->type, to.fields[i].type, zone)->data();
  }
  return arrow::MakeArray(data);
}

ArrayPtr FitColumn(ArrayPtr array, const Type& from, const Field& to, const Zone& zone) {
  if (array->null_count() == array->length()) return Repeat(std::nullopt, to.type, array->length());
  RequireCarriedForm(from, to);
  try {
    // pandas turns integers into floats to make room for a missing value. The cast refuses fractions.
    if (from.is_float() && to.type.is_integer()) {
      array = Unwrap(arrow::compute::Cast(*array, arrow::int64()), {}, ErrorCode::kInvalidArgument);
    }
    return ShiftZones(Conform(array, to.type), from, to.type, zone);
  } catch (const Error& error) {
    throw Error(error.code(),
                Format("cannot write the column '{}' as {}: {}", to.name, TypeName(to.type), error.what()),
                "cast it first, or replace the table's schema with --mode overwrite --overwrite-schema");
  }
}

}  // namespace

Stream FitToTable(const Stream& given, const TableDefinition& table, const Zone& zone) {
  const Stream rows = ConformStream(given);
  const Type from = FromArrowSchema(*rows->schema());
  Type to{Type::kStruct};
  const FieldIndex columns(table.schema());
  NameIndex seen;
  for (const Field& field : from.fields) {
    if (!seen.Add(field.name)) {
      throw Error(ErrorCode::kInvalidArgument, Format("two columns are named '{}'", field.name),
                  "rename one");
    }
    RequireInsertable(to.fields.emplace_back(columns.Get(field.name)));
  }
  const ArrowSchemaPtr schema = ToArrowSchema(to);
  return MakeStream(schema, [rows, from, to, schema, zone]() -> Batch {
    const Batch batch = Next(rows);
    if (!batch) return nullptr;
    arrow::ArrayVector columns;
    for (int i = 0; i < batch->num_columns(); ++i) {
      columns.push_back(FitColumn(batch->column(i), from.fields[i].type, to.fields[i], zone));
    }
    return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
  });
}

}  // namespace upriver
