#include "engine/variant_functions.h"

#include <new>
#include <utility>

#include "base/text.h"
#include "dialect/engine_functions.h"
#include "dialect/spark_json.h"
#include "dialect/spark_variant.h"
#include "engine/scalar_functions.h"
#include "engine/vectors.h"
#include "upriver/error.h"

namespace upriver {
namespace {

using dialect::EncodedVariant;
using dialect::SparkKindOf;
using duck::Api;
using variant::View;

void WriteBytes(duck::Vector* vector, duck::Index row, std::optional<std::string_view> bytes) {
  if (bytes) return Api().vector_assign_string_element_len(vector, row, bytes->data(), bytes->size());
  Api().vector_ensure_validity_writable(vector);
  Api().validity_set_row_validity(Api().vector_get_validity(vector), row, false);
}

/// DuckDB wants the fields of a NULL struct to be NULL too.
void WriteVariant(duck::Vector* vector, duck::Index row, const std::optional<EncodedVariant>& value) {
  using Bytes = std::optional<std::string_view>;
  if (!value) WriteBytes(vector, row, std::nullopt);
  WriteBytes(Api().struct_vector_get_child(vector, 0), row, value ? Bytes(value->value) : std::nullopt);
  WriteBytes(Api().struct_vector_get_child(vector, 1), row, value ? Bytes(value->metadata) : std::nullopt);
}

/// The arguments of a function of a variant and perhaps of text, in one batch of rows.
class VariantArguments {
 public:
  VariantArguments(duck::Chunk* input, bool has_text)
      : rows_(Api().data_chunk_get_size(input)),
        variants_(Api().data_chunk_get_vector(input, 0), variant_type_) {
    if (has_text) texts_.emplace(Api().data_chunk_get_vector(input, 1), text_type_);
  }
  VariantArguments(const VariantArguments&) = delete;

  duck::Index rows() const { return rows_; }
  bool HasNull(duck::Index row) const { return variants_.IsNull(row) || (texts_ && texts_->IsNull(row)); }
  View Variant(duck::Index row) const { return variants_.Variant(row); }
  std::string_view Text(duck::Index row) const { return texts_.value().Bytes(row); }

 private:
  const Type variant_type_{Type::kVariant};
  const Type text_type_{Type::kString};
  duck::Index rows_;
  VectorReader variants_;
  std::optional<VectorReader> texts_;
};

/// Registers a function that gives a plain value. With `takes_zone`, its second argument is the same in every
/// row.
void RegisterReader(duck::Connection* connection, const std::string& name, Type::Kind result, bool takes_zone,
                    const std::function<void(const View&, const Zone&, ScalarRow&)>& body) {
  std::vector parameters = {duck::TypeId::kAny};
  if (takes_zone) parameters.push_back(duck::TypeId::kVarchar);
  const auto each_row = [body, takes_zone](duck::Chunk* input, duck::Vector* output) {
    const VariantArguments arguments(input, takes_zone);
    if (arguments.rows() == 0) return;
    const Zone zone = takes_zone ? Zone::Find(arguments.Text(0)).value() : Zone();
    ScalarRow result(input, output, 1);
    for (duck::Index row = 0; row < arguments.rows(); ++row) {
      if (result.Seek(row)) body(arguments.Variant(row), zone, result);
    }
  };
  RegisterVectorFunction(connection, name.c_str(), parameters, ToLogicalType({result}).get(), each_row);
}

void SetHeldValue(const View& value, const Zone& zone, ScalarRow& result) {
  switch (SparkKindOf(value)) {
    case Type::kBoolean:
      return result.Set(value.kind() == variant::Kind::kTrue);
    case Type::kFloat:
      return result.Set(static_cast<float>(dialect::VariantDouble(value)));
    case Type::kDouble:
      return result.Set(dialect::VariantDouble(value));
    case Type::kDate:
      return result.Set(static_cast<std::int32_t>(dialect::VariantInteger(value)));
    case Type::kBinary:
      return result.SetText(value.payload());
    case Type::kDecimal:
    case Type::kString:
      // Spark casts a UUID to a string and to nothing else.
      if (value.kind() != variant::Kind::kUuid) result.SetText(dialect::VariantText(value, zone));
      return;
    default:
      return result.Set(dialect::VariantInteger(value));
  }
}

std::string_view ShapeOf(const View& value) {
  if (value.kind() == variant::Kind::kNull) return "null";
  if (!value.has_members()) return "other";
  return value.kind() == variant::Kind::kObject ? "object" : "array";
}

void RegisterReaders(duck::Connection* connection) {
  using enum Type::Kind;
  for (const Type::Kind kind :
       {kBoolean, kLong, kFloat, kDouble, kDecimal, kString, kBinary, kDate, kTimestamp, kTimestampNtz}) {
    const bool is_decimal = kind == kDecimal;
    RegisterReader(connection, kVariantIfFunctions + (is_decimal ? "decimal" : TypeName({kind})),
                   is_decimal ? kString : kind, false,
                   [kind](const View& value, const Zone& zone, ScalarRow& result) {
                     if (SparkKindOf(value) == kind) SetHeldValue(value, zone, result);
                   });
  }
  RegisterReader(connection, kVariantShapeFunction, kString, false,
                 [](const View& value, const Zone&, ScalarRow& result) { result.SetText(ShapeOf(value)); });
  RegisterReader(connection, kVariantTextFunction, kString, true,
                 [](const View& value, const Zone& zone, ScalarRow& result) {
                   if (SparkKindOf(value) != kBinary) result.SetText(dialect::VariantText(value, zone));
                 });
  RegisterReader(connection, kVariantJsonFunction, kString, true,
                 [](const View& value, const Zone& zone, ScalarRow& result) {
                   result.SetText(dialect::VariantJson(value, zone));
                 });
  RegisterReader(connection, kVariantSchemaFunction, kString, false,
                 [](const View& value, const Zone&, ScalarRow& result) {
                   result.SetText(dialect::VariantSchema(value));
                 });
}

/// The second argument is a path, which is parsed again only when it differs from the row before, or else a
/// name.
void FindParts(bool by_path, duck::Chunk* input, duck::Vector* output) {
  const VariantArguments arguments(input, true);
  std::string_view path_text = "$";
  dialect::VariantPath path(path_text);
  for (duck::Index row = 0; row < arguments.rows(); ++row) {
    std::optional<View> found;
    if (!arguments.HasNull(row)) {
      const std::string_view text = arguments.Text(row);
      if (by_path && std::exchange(path_text, text) != text) path = dialect::VariantPath(text);
      found = by_path ? path.Follow(arguments.Variant(row)) : arguments.Variant(row).Find(text);
    }
    WriteVariant(output, row, found ? std::optional(dialect::Detached(*found)) : std::nullopt);
  }
}

void ListMembers(duck::Chunk* input, duck::Vector* output) {
  const VariantArguments arguments(input, false);
  ScalarRow result(input, output, 1);
  duck::Index total = 0;
  for (duck::Index row = 0; row < arguments.rows(); ++row) {
    if (!result.Seek(row) || !arguments.Variant(row).has_members()) continue;
    const View value = arguments.Variant(row);
    value.CheckWhole();
    result.Set(duck::ListEntry{total, value.size()});
    if (Api().list_vector_reserve(output, total + value.size()) != duck::State::kSuccess)
      throw std::bad_alloc();
    duck::Vector* members = Api().list_vector_get_child(output);
    for (std::uint64_t i = 0; i < value.size(); ++i, ++total) {
      const bool has_name = value.kind() == variant::Kind::kObject;
      WriteBytes(Api().struct_vector_get_child(members, 0), total,
                 has_name ? std::optional(value.Name(i)) : std::nullopt);
      WriteVariant(Api().struct_vector_get_child(members, 1), total, dialect::Detached(value.At(i)));
    }
    Api().list_vector_set_size(output, total);
  }
}

std::optional<EncodedVariant> ParsedJson(std::string_view json, bool raises) {
  constexpr std::size_t kShownBytes = 100;
  try {
    auto value = dialect::JsonAsVariant(json);
    if (value || !raises) return value;
    std::size_t shown = std::min(json.size(), kShownBytes);
    while (shown < json.size() && (json[shown] & 0xc0) == 0x80) ++shown;
    throw Error(ErrorCode::kSql, Format("cannot read '{}{}' as JSON", json.substr(0, shown),
                                        shown < json.size() ? "..." : ""));
  } catch (const Error& error) {
    if (raises) throw Error(error.code(), error.what(), "try_parse_json gives NULL for such a value");
    return std::nullopt;
  }
}

void ParseJsonTexts(duck::Chunk* input, duck::Vector* output) {
  const Type text{Type::kString};
  const Type boolean{Type::kBoolean};
  const VectorReader texts(Api().data_chunk_get_vector(input, 0), text);
  const VectorReader raises(Api().data_chunk_get_vector(input, 1), boolean);
  for (duck::Index row = 0, rows = Api().data_chunk_get_size(input); row < rows; ++row)
    WriteVariant(output, row,
                 texts.IsNull(row) ? std::nullopt : ParsedJson(texts.Bytes(row), raises.At<bool>(row)));
}

void AddValue(dialect::VariantBuilder& builder, const VectorReader& values, duck::Index row);

void AddMembers(dialect::VariantBuilder& builder, const VectorReader& values, duck::Index row) {
  const Type& type = values.type();
  const std::vector<VectorReader>& children = values.children();
  auto container = builder.Open(type.kind != Type::kArray);
  if (type.kind == Type::kStruct) {
    for (std::size_t i = 0; i < children.size(); ++i) {
      builder.BeginMember(container, type.fields[i].name);
      AddValue(builder, children[i], row);
    }
  } else {
    const auto items = values.At<duck::ListEntry>(row);
    for (duck::Index item = items.offset; item < items.offset + items.length; ++item) {
      builder.BeginMember(container, container.is_object ? children[0].Bytes(item) : "");
      AddValue(builder, children.back(), item);
    }
  }
  builder.Close(container);
}

void AddValue(dialect::VariantBuilder& builder, const VectorReader& values, duck::Index row) {
  using variant::Kind;
  const auto add = [&](Kind kind, auto number) {
    builder.AddEncoded(Primitive(kind, {reinterpret_cast<const char*>(&number), sizeof number}));
  };
  if (values.IsNull(row)) return builder.AddEncoded(Primitive(Kind::kNull));
  const Type& type = values.type();
  if (type.is_nested()) return AddMembers(builder, values, row);
  switch (type.kind) {
    case Type::kBoolean:
      return builder.AddEncoded(Primitive(values.At<bool>(row) ? Kind::kTrue : Kind::kFalse));
    case Type::kFloat:
      return add(Kind::kFloat, values.Floating<float>(row));
    case Type::kDouble:
      return add(Kind::kDouble, values.Floating<double>(row));
    case Type::kDecimal:
      return builder.AddDecimal(values.Exact(row), type.scale);
    case Type::kString:
    case Type::kBinary:
      return builder.AddEncoded(variant::EncodeBytes(values.Bytes(row), type.kind == Type::kString));
    case Type::kDate:
      return add(Kind::kDate, values.At<std::int32_t>(row));
    case Type::kTimestamp:
      return add(Kind::kTimestamp, values.At<std::int64_t>(row));
    case Type::kTimestampNtz:
      return add(Kind::kTimestampNtz, values.At<std::int64_t>(row));
    case Type::kVariant:
      values.Variant(row).CheckWhole();
      return builder.AddCopy(values.Variant(row));
    default:
      return builder.AddInteger(static_cast<std::int64_t>(values.Exact(row)));
  }
}

void MakeVariants(const VectorReader& packed, duck::Index rows, duck::Vector* output) {
  const VectorReader& values = packed.children()[0];
  for (duck::Index row = 0; row < rows; ++row) {
    dialect::VariantBuilder builder;
    AddValue(builder, values, row);
    WriteVariant(output, row, values.IsNull(row) ? std::nullopt : std::optional(builder.Finish()));
  }
}

}  // namespace

void RegisterVariantFunctions(duck::Connection* connection) {
  using Id = duck::TypeId;
  const Type variant{Type::kVariant};
  const auto variant_result = ToLogicalType(variant);
  RegisterReaders(connection);
  RegisterPackedFunction(connection, kToVariantFunction, variant, MakeVariants);
  RegisterVectorFunction(connection, kParseJsonFunction, {Id::kVarchar, Id::kBoolean}, variant_result.get(),
                         ParseJsonTexts);
  for (const bool by_path : {true, false}) {
    RegisterVectorFunction(
        connection, by_path ? kVariantAtPathFunction : kVariantFieldFunction, {Id::kAny, Id::kVarchar},
        variant_result.get(),
        [by_path](duck::Chunk* input, duck::Vector* output) { FindParts(by_path, input, output); });
  }
  const Type members = Type::Array(Type::Struct({{"key", {Type::kString}}, {"value", variant}}));
  RegisterVectorFunction(connection, kVariantMembersFunction, {Id::kAny}, ToLogicalType(members).get(),
                         ListMembers);
}

}  // namespace upriver
