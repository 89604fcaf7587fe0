#include "protocol/unshred.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/extension_type.h>

#include <algorithm>
#include <map>

#include "base/status.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "protocol/variant_bytes.h"

namespace upriver {
namespace {

using Id = arrow::Type;
const std::string kVariantNull(1, '\0');

/// An object if there are `ids`, else an array.
std::string EncodeMembers(const std::vector<std::string>& values, const std::vector<std::uint64_t>* ids) {
  std::vector<std::uint64_t> offsets;
  std::string all;
  for (const std::string& value : values) {
    offsets.push_back(all.size());
    all += value;
  }
  return variant::MembersHeader(offsets, all.size(), ids) + all;
}

std::string Primitive(int type, std::string_view bytes = {}) {
  return variant::Primitive(static_cast<variant::Kind>(type), bytes);
}

std::string EncodePrimitive(const arrow::Array& array, std::int64_t row) {
  const Id::type id = array.type_id();
  if (id == Id::EXTENSION)
    return EncodePrimitive(*static_cast<const arrow::ExtensionArray&>(array).storage(), row);
  if (id == Id::BOOL) return Primitive(static_cast<const arrow::BooleanArray&>(array).Value(row) ? 1 : 2);
  if (id == Id::STRING || id == Id::BINARY) {
    return variant::EncodeBytes(static_cast<const arrow::BinaryArray&>(array).GetView(row), id == Id::STRING);
  }
  const int width = array.type()->byte_width();
  if (width <= 0) variant::Damaged();
  const std::string_view bytes(array.data()->GetValues<char>(1, (array.offset() + row) * width), width);
  if (id == Id::DECIMAL128) {
    const auto& type = static_cast<const arrow::DecimalType&>(*array.type());
    const int size = type.precision() <= 9 ? 0 : type.precision() <= 18 ? 1 : 2;
    return Primitive(8 + size, static_cast<char>(type.scale()) + std::string(bytes.substr(0, 4 << size)));
  }
  if (id == Id::TIMESTAMP) {
    const auto& type = static_cast<const arrow::TimestampType&>(*array.type());
    if (type.unit() < arrow::TimeUnit::MICRO) variant::Damaged();
    return Primitive((type.unit() == arrow::TimeUnit::MICRO ? 12 : 18) + (type.timezone().empty() ? 1 : 0),
                     bytes);
  }
  static const std::map<Id::type, int> kTypes = {
      {Id::INT8, 3},   {Id::INT16, 4},   {Id::INT32, 5},
      {Id::INT64, 6},  {Id::DOUBLE, 7},  {Id::DATE32, 11},
      {Id::FLOAT, 14}, {Id::TIME64, 17}, {Id::FIXED_SIZE_BINARY, 20}};
  if (!kTypes.contains(id)) variant::Damaged();
  return Primitive(kTypes.at(id), bytes);
}

/// A group of `value` and `typed_value`, either of which may be absent.
class Group {
 public:
  explicit Group(const arrow::Array& array) {
    const auto* group = dynamic_cast<const arrow::StructArray*>(&array);
    if (group == nullptr) variant::Damaged();
    if (const ArrayPtr value = group->GetFieldByName("value")) {
      value_ = std::static_pointer_cast<arrow::BinaryArray>(Conform(value, {Type::kBinary}));
    }
    typed_ = group->GetFieldByName("typed_value");
    if (const auto* list = dynamic_cast<const arrow::ListArray*>(typed_.get()))
      children_.emplace_back(*list->values());
    if (const auto* object = dynamic_cast<const arrow::StructArray*>(typed_.get())) {
      for (const ArrayPtr& field : object->fields()) children_.emplace_back(*field);
    }
  }

  /// Nothing where the value is missing, as is a field that an object does not have.
  std::optional<std::string> Rebuild(std::int64_t row, std::string_view metadata) const {
    const bool has_value = value_ && value_->IsValid(row);
    if (!typed_ || typed_->IsNull(row))
      return has_value ? std::optional(value_->GetString(row)) : std::nullopt;
    if (typed_->type_id() == Id::STRUCT) return RebuildObject(row, metadata, has_value);
    if (has_value) variant::Damaged();
    if (typed_->type_id() != Id::LIST) return EncodePrimitive(*typed_, row);
    const auto& list = static_cast<const arrow::ListArray&>(*typed_);
    std::vector<std::string> elements;
    for (std::int64_t i = list.value_offset(row); i < list.value_offset(row + 1); ++i) {
      elements.push_back(children_[0].Rebuild(i, metadata).value_or(kVariantNull));
    }
    return EncodeMembers(elements, nullptr);
  }

 private:
  using Fields = std::map<std::string_view, std::pair<std::uint64_t, std::string>>;

  static void AddStoredFields(const variant::Members& object, std::string_view metadata, Fields& fields) {
    if (!object.is_object()) variant::Damaged();
    std::vector<std::uint64_t> offsets;
    for (std::uint64_t i = 0; i <= object.size(); ++i) offsets.push_back(object.Offset(i));
    std::ranges::sort(offsets);
    for (std::uint64_t i = 0; i < object.size(); ++i) {
      const auto end = std::ranges::upper_bound(offsets, object.Offset(i));
      if (end == offsets.end()) variant::Damaged();
      fields[variant::Key(metadata, object.KeyId(i))] = {
          object.KeyId(i),
          std::string(variant::Slice(object.values(), object.Offset(i), *end - object.Offset(i)))};
    }
  }

  std::string RebuildObject(std::int64_t row, std::string_view metadata, bool has_value) const {
    Fields fields;
    if (has_value) AddStoredFields(variant::Members(value_->GetView(row)), metadata, fields);
    for (std::size_t i = 0; i < children_.size(); ++i) {
      auto value = children_[i].Rebuild(row, metadata);
      if (!value) continue;
      const std::string& name = typed_->type()->field(static_cast<int>(i))->name();
      std::uint64_t id = 0;
      while (variant::Key(metadata, id) != name) ++id;
      fields[name] = {id, std::move(*value)};
    }
    std::vector<std::uint64_t> ids;
    std::vector<std::string> values;
    for (auto& [name, field] : fields) {
      ids.push_back(field.first);
      values.push_back(std::move(field.second));
    }
    return EncodeMembers(values, &ids);
  }

  std::shared_ptr<arrow::BinaryArray> value_;
  ArrayPtr typed_;
  std::vector<Group> children_;
};

}  // namespace

ArrayPtr Unshred(const arrow::StructArray& shredded) {
  const ArrayPtr stored = shredded.GetFieldByName("metadata");
  if (!stored) variant::Damaged();
  const auto metadata = std::static_pointer_cast<arrow::BinaryArray>(Conform(stored, {Type::kBinary}));
  const Group top(shredded);
  arrow::BinaryBuilder builder;
  for (std::int64_t row = 0; row < shredded.length(); ++row) {
    Check(shredded.IsNull(row)
              ? builder.AppendNull()
              : builder.Append(top.Rebuild(row, metadata->GetView(row)).value_or(kVariantNull)));
  }
  const ArrayPtr values = Unwrap(builder.Finish());
  return std::make_shared<arrow::StructArray>(ToArrow(VariantLayout()), shredded.length(),
                                              arrow::ArrayVector{metadata, values}, values->null_bitmap());
}

}  // namespace upriver
