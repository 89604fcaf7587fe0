#include "engine/vector_reader.h"

#include "engine/vectors.h"

namespace upriver {

VectorReader::VectorReader(duck::Vector* vector, const Type& type)
    : type_(&type),
      values_(duck::Api().vector_get_data(vector)),
      validity_(duck::Api().vector_get_validity(vector)) {
  if (type.kind == Type::kArray || type.kind == Type::kMap)
    vector = duck::Api().list_vector_get_child(vector);
  for (const Field& field : (type.kind == Type::kVariant ? VariantInDuckDb() : type).fields) {
    duck::Vector* child =
        type.kind == Type::kArray ? vector : duck::Api().struct_vector_get_child(vector, children_.size());
    children_.emplace_back(child, field.type);
  }
}

bool VectorReader::IsNull(duck::Index row) const {
  return type_->kind == Type::kVoid || (validity_ != nullptr && (validity_[row / 64] >> (row % 64) & 1) == 0);
}

Int128 VectorReader::Exact(duck::Index row) const {
  switch (type_->kind) {
    case Type::kBoolean:
    case Type::kByte:
      return At<std::int8_t>(row);
    case Type::kShort:
      return At<std::int16_t>(row);
    case Type::kInteger:
    case Type::kDate:
      return At<std::int32_t>(row);
    case Type::kDecimal:
      if (type_->precision <= 4) return At<std::int16_t>(row);
      if (type_->precision <= 9) return At<std::int32_t>(row);
      return type_->precision <= 18 ? At<std::int64_t>(row) : At<Int128>(row);
    default:
      return At<std::int64_t>(row);
  }
}

std::string_view VectorReader::Bytes(duck::Index row) const {
  duck::String* text = static_cast<duck::String*>(values_) + row;
  return {duck::Api().string_t_data(text), text->length};
}

variant::View VectorReader::Variant(duck::Index row) const {
  if (children_[0].IsNull(row) || children_[1].IsNull(row)) variant::Damaged();
  return {children_[1].Bytes(row), children_[0].Bytes(row)};
}

}  // namespace upriver
