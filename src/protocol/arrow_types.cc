#include "protocol/arrow_types.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include "base/result_builder.h"
#include "base/text.h"
#include "upriver/error.h"

namespace upriver {
namespace {

constexpr const char* kTypeKey = "delta.type";

arrow::FieldVector ToArrowFields(const Type& type) {
  arrow::FieldVector fields;
  for (const Field& field : type.fields) fields.push_back(ToArrow(field));
  return fields;
}

Type StructFromArrow(const arrow::FieldVector& fields) {
  Type type{Type::kStruct};
  for (const auto& field : fields) type.fields.push_back(FromArrow(*field));
  return type;
}

Type TypeFromArrow(const arrow::DataType& type, const std::string& column) {
  using Id = arrow::Type;
  switch (type.id()) {
    case Id::NA:
      return {Type::kVoid};
    case Id::BOOL:
      return {Type::kBoolean};
    case Id::INT8:
      return {Type::kByte};
    case Id::INT16:
    case Id::UINT8:
      return {Type::kShort};
    case Id::INT32:
    case Id::UINT16:
      return {Type::kInteger};
    case Id::INT64:
    case Id::UINT32:
      return {Type::kLong};
    case Id::UINT64:
      return {Type::kDecimal, 20, 0};
    case Id::HALF_FLOAT:
    case Id::FLOAT:
      return {Type::kFloat};
    case Id::DOUBLE:
      return {Type::kDouble};
    case Id::STRING:
    case Id::LARGE_STRING:
    case Id::STRING_VIEW:
      return {Type::kString};
    case Id::BINARY:
    case Id::LARGE_BINARY:
    case Id::BINARY_VIEW:
    case Id::FIXED_SIZE_BINARY:
      return {Type::kBinary};
    case Id::DATE32:
    case Id::DATE64:
      return {Type::kDate};
    case Id::TIMESTAMP:
      return {static_cast<const arrow::TimestampType&>(type).timezone().empty() ? Type::kTimestampNtz
                                                                                : Type::kTimestamp};
    case Id::STRUCT:
      return StructFromArrow(type.fields());
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::FIXED_SIZE_LIST:
      return Type::Array(FromArrow(*type.field(0)).type);
    case Id::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return Type::Map(FromArrow(*map.key_field()).type, FromArrow(*map.item_field()).type);
    }
    case Id::DICTIONARY:
      return TypeFromArrow(*static_cast<const arrow::DictionaryType&>(type).value_type(), column);
    case Id::EXTENSION:
      return TypeFromArrow(*static_cast<const arrow::ExtensionType&>(type).storage_type(), column);
    default:
      break;
  }
  if (arrow::is_decimal(type.id())) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    if (decimal.precision() <= 38 && decimal.scale() >= 0 && decimal.scale() <= decimal.precision()) {
      return {Type::kDecimal, decimal.precision(), decimal.scale()};
    }
  }
  throw Error(
      ErrorCode::kUnsupported,
      Format("the column '{}' has the type {}, which a Delta table cannot hold", column, type.ToString()),
      "cast it to another type first");
}

}  // namespace

const Type& VariantLayout() {
  static const Type kLayout = Type::Struct({{"metadata", {Type::kBinary}}, {"value", {Type::kBinary}}});
  return kLayout;
}

std::shared_ptr<arrow::DataType> ToArrow(const Type& type) {
  switch (type.kind) {
    case Type::kVoid:
      return arrow::null();
    case Type::kBoolean:
      return arrow::boolean();
    case Type::kByte:
      return arrow::int8();
    case Type::kShort:
      return arrow::int16();
    case Type::kInteger:
      return arrow::int32();
    case Type::kLong:
      return arrow::int64();
    case Type::kFloat:
      return arrow::float32();
    case Type::kDouble:
      return arrow::float64();
    case Type::kDecimal:
      return arrow::decimal128(type.precision, type.scale);
    case Type::kString:
      return arrow::utf8();
    case Type::kBinary:
      return arrow::binary();
    case Type::kDate:
      return arrow::date32();
    case Type::kTimestamp:
      return TimestampType();
    case Type::kTimestampNtz:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case Type::kVariant:
      return ToArrow(VariantLayout());
    case Type::kStruct:
      return arrow::struct_(ToArrowFields(type));
    case Type::kArray:
      return arrow::list(ToArrow(type.fields[0]));
    case Type::kMap:
      return arrow::map(ToArrow(type.fields[0].type), ToArrow(type.fields[1]));
  }
  throw Error(ErrorCode::kInternal, "a type of no known kind");
}

std::shared_ptr<arrow::Field> ToArrow(const Field& field) {
  const auto marker =
      field.type.kind == Type::kVariant ? arrow::key_value_metadata({kTypeKey}, {"variant"}) : nullptr;
  return arrow::field(field.name, ToArrow(field.type), true, marker);
}

std::shared_ptr<arrow::Schema> ToArrowSchema(const Type& schema) {
  return arrow::schema(ToArrowFields(schema));
}

Field FromArrow(const arrow::Field& field) {
  // A period is stored as a count from 1970, which means nothing without its type.
  const std::string extension =
      field.type()->id() == arrow::Type::EXTENSION
          ? static_cast<const arrow::ExtensionType&>(*field.type()).extension_name()
          : (field.metadata() ? field.metadata()->Get("ARROW:extension:name").ValueOr("") : "");
  if (extension == "pandas.period") {
    throw Error(ErrorCode::kUnsupported,
                Format("the column '{}' holds pandas periods, which a Delta table cannot hold", field.name()),
                "convert it first, with .dt.to_timestamp() or .astype(str)");
  }
  const bool is_variant = field.metadata() && field.metadata()->Get(kTypeKey).ValueOr("") == "variant";
  return {field.name(), is_variant ? Type{Type::kVariant} : TypeFromArrow(*field.type(), field.name())};
}

Type FromArrowSchema(const arrow::Schema& schema) { return StructFromArrow(schema.fields()); }

}  // namespace upriver
