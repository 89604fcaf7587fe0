#include "protocol/conform.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/status.h"
#include "base/text.h"
#include "protocol/arrow_types.h"
#include "protocol/carried_types.h"
#include "protocol/table_definition.h"
#include "protocol/unshred.h"

namespace upriver {
namespace {

using Id = arrow::Type;

std::optional<std::int64_t> FieldId(const arrow::Field& field) {
  if (!field.metadata()) return std::nullopt;
  const auto id = ParseInt(field.metadata()->Get("PARQUET:field_id").ValueOr(""));
  return id && *id >= 0 ? id : std::nullopt;
}

ArrayPtr Nulls(const Type& type, std::int64_t length) {
  return Unwrap(arrow::MakeArrayOfNull(ToArrow(type), length));
}

ArrayPtr Cast(const ArrayPtr& array, const std::shared_ptr<arrow::DataType>& type) {
  return Unwrap(arrow::compute::Cast(*array, type), {}, ErrorCode::kInvalidArgument);
}

ArrayPtr Retype(const ArrayPtr& array, std::shared_ptr<arrow::DataType> type,
                arrow::ArrayDataVector children = {}) {
  const auto data = array->data()->Copy();
  data->type = std::move(type);
  data->child_data = std::move(children);
  return arrow::MakeArray(data);
}

[[noreturn]] void ThrowMismatch(const arrow::DataType& stored, const Type& type) {
  throw Error(ErrorCode::kInvalidArgument,
              Format("it holds {} where the table has {}", stored.ToString(), TypeName(type)));
}

ArrayPtr ConformField(const ArrayPtr& stored, const Field& field, ColumnMapping mapping) {
  try {
    return Conform(stored, field.type, mapping);
  } catch (const Error& error) {
    throw Error(error.code(), Format("column '{}': {}", field.name, error.what()), error.hint());
  }
}

ArrayPtr ConformStruct(const ArrayPtr& stored, const Type& type, ColumnMapping mapping) {
  const arrow::ArrayData& data = *stored->data();
  const StoredFieldIndex fields(data.type->fields(), mapping);
  arrow::ArrayDataVector children;
  for (const Field& field : type.fields) {
    const int index = fields.Find(field);
    children.push_back(index < 0
                           ? Nulls(field.type, data.offset + data.length)->data()
                           : ConformField(arrow::MakeArray(data.child_data[index]), field, mapping)->data());
  }
  return Retype(stored, ToArrow(type), std::move(children));
}

ArrayPtr ConformMap(const ArrayPtr& stored, const Type& type, ColumnMapping mapping) {
  const auto target = ToArrow(type);
  const ArrayPtr entries = arrow::MakeArray(stored->data()->child_data[0]);
  if (entries->type_id() != Id::STRUCT || entries->num_fields() != 2) ThrowMismatch(*stored->type(), type);
  arrow::ArrayDataVector parts;
  for (int i = 0; i < 2; ++i) {
    parts.push_back(
        Conform(arrow::MakeArray(entries->data()->child_data[i]), type.fields[i].type, mapping)->data());
  }
  return Retype(stored, target, {Retype(entries, target->field(0)->type(), parts)->data()});
}

/// Whether a cast, which checks each value, means the same as reading the stored type as the wanted one.
bool IsReadableAs(Id::type stored, const Type& type) {
  const bool bytes = arrow::is_base_binary_like(stored) || arrow::is_binary_view_like(stored) ||
                     stored == Id::FIXED_SIZE_BINARY;
  if (type.kind == Type::kString || type.kind == Type::kBinary) return bytes;
  if (type.is_integer()) return arrow::is_integer(stored);
  if (type.kind == Type::kFloat) return stored == Id::HALF_FLOAT;
  if (type.kind == Type::kDouble) return arrow::is_integer(stored) || arrow::is_floating(stored);
  if (type.kind == Type::kDecimal) return arrow::is_integer(stored) || arrow::is_decimal(stored);
  if (type.kind == Type::kDate) return stored == Id::DATE64;
  return type.kind == Type::kTimestampNtz && stored == Id::DATE32;
}

ArrayPtr ConformPrimitive(const ArrayPtr& stored, const Type& type) {
  const auto target = ToArrow(type);
  if (stored->type()->Equals(target)) return stored;
  if (stored->type_id() == Id::TIMESTAMP && IsNanosecondTime(type)) {
    const auto unit = static_cast<const arrow::TimestampType&>(*stored->type()).unit();
    return Retype(Cast(Retype(stored, arrow::timestamp(unit)), arrow::timestamp(arrow::TimeUnit::NANO)),
                  target);
  }
  if (stored->type_id() == Id::TIMESTAMP && target->id() == Id::TIMESTAMP) {
    // The table's schema, not the file's flag, says whether these are instants: INT96 has no flag.
    const auto unit = static_cast<const arrow::TimestampType&>(*stored->type()).unit();
    const auto micros = arrow::compute::Cast(*Retype(stored, arrow::timestamp(unit)),
                                             arrow::timestamp(arrow::TimeUnit::MICRO));
    if (micros.ok() || unit != arrow::TimeUnit::NANO)
      return Retype(Unwrap(micros, {}, ErrorCode::kInvalidArgument), target);
    throw Error(ErrorCode::kUnsupported, "it has nanoseconds, and a Delta timestamp holds microseconds",
                "round them first, in pandas with .dt.floor('us')");
  }
  if (!IsReadableAs(stored->type_id(), type)) ThrowMismatch(*stored->type(), type);
  // Arrow casts an integer only to a decimal with room for every value of its type.
  if (type.kind == Type::kDecimal && arrow::is_integer(stored->type_id())) {
    return Cast(Cast(stored, arrow::decimal128(38, 0)), target);
  }
  return Cast(stored, target);
}

}  // namespace

StoredFieldIndex::StoredFieldIndex(const arrow::FieldVector& stored, ColumnMapping mapping)
    : mapping_(mapping), is_empty_(stored.empty()) {
  for (int i = 0; i < std::ssize(stored); ++i) {
    names_.Add(stored[i]->name());
    if (mapping != ColumnMapping::kId) continue;
    if (const auto id = FieldId(*stored[i])) ids_.emplace(*id, i);
  }
}

int StoredFieldIndex::Find(const Field& wanted) const {
  if (const auto id = mapping_ == ColumnMapping::kId ? wanted.Number(kColumnIdKey) : std::nullopt) {
    if (!is_empty_ && ids_.empty()) {
      throw Error(ErrorCode::kInvalidArgument, "the table maps columns by id, and the file has no field ids");
    }
    const auto found = ids_.find(*id);
    return found == ids_.end() ? -1 : found->second;
  }
  const auto found = names_.Find(PhysicalName(wanted, mapping_));
  return found ? static_cast<int>(*found) : -1;
}

ArrayPtr Conform(const ArrayPtr& stored, const Type& type, ColumnMapping mapping) {
  const Id::type id = stored->type_id();
  if (id == Id::NA || type.kind == Type::kVoid) return Nulls(type, stored->length());
  if (id == Id::EXTENSION)
    return Conform(static_cast<const arrow::ExtensionArray&>(*stored).storage(), type, mapping);
  if (id == Id::DICTIONARY) {
    // The values are conformed first: Arrow cannot unpack a dictionary of string views.
    const auto& encoded = static_cast<const arrow::DictionaryArray&>(*stored);
    const ArrayPtr values = Conform(encoded.dictionary(), type, mapping);
    const auto conformed = arrow::dictionary(encoded.indices()->type(), values->type());
    return Cast(std::make_shared<arrow::DictionaryArray>(conformed, encoded.indices(), values),
                values->type());
  }
  if (id == Id::LARGE_LIST || id == Id::FIXED_SIZE_LIST) {
    return Conform(Cast(stored, arrow::list(stored->type()->field(0))), type, mapping);
  }
  if (type.kind == Type::kVariant && id == Id::STRUCT) {
    if (static_cast<const arrow::StructType&>(*stored->type()).GetFieldIndex("typed_value") >= 0) {
      return Unshred(static_cast<const arrow::StructArray&>(*stored));
    }
    return ConformStruct(stored, VariantLayout(), ColumnMapping::kNone);
  }
  if (type.kind == Type::kStruct && id == Id::STRUCT) return ConformStruct(stored, type, mapping);
  if (type.kind == Type::kMap && (id == Id::MAP || id == Id::LIST)) return ConformMap(stored, type, mapping);
  if (type.kind == Type::kArray && id == Id::LIST) {
    const ArrayPtr elements = arrow::MakeArray(stored->data()->child_data[0]);
    return Retype(stored, ToArrow(type), {Conform(elements, type.fields[0].type, mapping)->data()});
  }
  return ConformPrimitive(stored, type);
}

Batch Conform(const Batch& stored, const Type& schema, const ArrowSchemaPtr& arrow_schema,
              ColumnMapping mapping) {
  const StoredFieldIndex fields(stored->schema()->fields(), mapping);
  arrow::ArrayVector columns;
  for (const Field& field : schema.fields) {
    const int index = fields.Find(field);
    columns.push_back(index < 0 ? Nulls(field.type, stored->num_rows())
                                : ConformField(stored->column(index), field, mapping));
  }
  return arrow::RecordBatch::Make(arrow_schema, stored->num_rows(), std::move(columns));
}

Stream ConformStream(const Stream& stream) {
  Type schema = FromArrowSchema(*stream->schema());
  const ArrowSchemaPtr target = ToArrowSchema(schema);
  return MakeStream(target, [stream, target, schema = std::move(schema)]() -> Batch {
    const Batch batch = Next(stream);
    if (!batch) return nullptr;
    arrow::ArrayVector columns;
    for (int i = 0; i < batch->num_columns(); ++i) {
      columns.push_back(ConformField(batch->column(i), schema.fields[i], ColumnMapping::kNone));
    }
    return arrow::RecordBatch::Make(target, batch->num_rows(), std::move(columns));
  });
}

}  // namespace upriver
