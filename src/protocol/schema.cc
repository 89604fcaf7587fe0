#include "protocol/schema.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/near_names.h"
#include "base/text.h"
#include "base/value_text.h"
#include "protocol/carried_types.h"
#include "protocol/json_object.h"
#include "protocol/limits.h"
#include "protocol/loose_json.h"
#include "upriver/error.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

struct Primitive {
  Type::Kind kind;
  std::string_view in_log;
  std::string_view in_sql;
};
constexpr std::array<Primitive, 14> kPrimitives = {{{Type::kVoid, "void", "void"},
                                                    {Type::kBoolean, "boolean", "boolean"},
                                                    {Type::kByte, "byte", "tinyint"},
                                                    {Type::kShort, "short", "smallint"},
                                                    {Type::kInteger, "integer", "int"},
                                                    {Type::kLong, "long", "bigint"},
                                                    {Type::kFloat, "float", "float"},
                                                    {Type::kDouble, "double", "double"},
                                                    {Type::kString, "string", "string"},
                                                    {Type::kBinary, "binary", "binary"},
                                                    {Type::kDate, "date", "date"},
                                                    {Type::kTimestamp, "timestamp", "timestamp"},
                                                    {Type::kTimestampNtz, "timestamp_ntz", "timestamp_ntz"},
                                                    {Type::kVariant, "variant", "variant"}}};

const Primitive& PrimitiveOf(Type::Kind kind) {
  return *std::ranges::find(kPrimitives, kind, &Primitive::kind);
}

Type ParsePrimitive(const std::string& name) {
  for (const Primitive& primitive : kPrimitives) {
    if (name == primitive.in_log) return {primitive.kind};
  }
  if (const auto carrier = CarrierOf(name)) return {*carrier};
  if (name == "null") return {Type::kVoid};
  if (name == "decimal") return {Type::kDecimal, 10, 0};
  if (name.starts_with("varchar(") || name.starts_with("char(")) return {Type::kString};
  if (name.starts_with("decimal(") && name.ends_with(')')) {
    const auto parts = Split(std::string_view(name).substr(8, name.size() - 9), ',');
    const auto precision = ParseInt(Trim(parts.front()));
    const auto scale = parts.size() == 2 ? ParseInt(Trim(parts.back())) : std::nullopt;
    if (precision && scale && *precision >= 1 && *precision <= 38 && *scale >= 0 && *scale <= *precision) {
      return {Type::kDecimal, static_cast<int>(*precision), static_cast<int>(*scale)};
    }
  }
  throw Error(ErrorCode::kUnsupported,
              Format("the table has a column of type '{}', which upriver lacks", name),
              "read this table with the engine that wrote it");
}

std::string PrimitiveName(const Type& type) {
  return type.kind == Type::kDecimal ? TypeName(type) : std::string(PrimitiveOf(type.kind).in_log);
}

std::string MembersBesides(const Json& object, std::initializer_list<std::string_view> known) {
  std::vector<std::string> members;
  for (const auto& member : object.items()) {
    if (std::ranges::find(known, member.key()) != known.end()) continue;
    members.push_back(JsonString(member.key()) + ":" + member.value().dump());
  }
  return Join(members, ",");
}

Type ParseType(const Json& json);

Field ParseField(const Json& json) {
  Field field{json.at("name").get<std::string>(), ParseType(json.at("type")), json.value("nullable", true)};
  if (const auto metadata = json.find("metadata"); metadata != json.end() && metadata->is_object()) {
    for (const auto& entry : metadata->items()) field.metadata[entry.key()] = entry.value().dump();
  }
  field.other_members = MembersBesides(json, {"name", "type", "nullable", "metadata"});
  return field;
}

Type ParseType(const Json& json) {
  const auto kind = (json.is_string() ? json : json.at("type")).get<std::string>();
  Type type{Type::kStruct};
  if (kind == "array") {
    type = Type::Array(ParseType(json.at("elementType")), json.value("containsNull", true));
    type.verbatim.other_members = MembersBesides(json, {"type", "elementType", "containsNull"});
  } else if (kind == "map") {
    type = Type::Map(ParseType(json.at("keyType")), ParseType(json.at("valueType")),
                     json.value("valueContainsNull", true));
    type.verbatim.other_members = MembersBesides(json, {"type", "keyType", "valueType", "valueContainsNull"});
  } else if (kind == "struct") {
    for (const Json& field : json.at("fields")) type.fields.push_back(ParseField(field));
    type.verbatim.other_members = MembersBesides(json, {"type", "fields"});
  } else if (kind == "udt") {
    type = ParseType(json.at("sqlType"));
    type.verbatim.udt_members = MembersBesides(json, {"sqlType"});
  } else {
    type = ParsePrimitive(kind);
    if (kind != PrimitiveName(type)) type.verbatim.name = kind;
  }
  return type;
}

/// The JSON of a type, or of a user-defined one's `sqlType`.
std::string SqlTypeJson(const Type& type) {
  const std::string& name = type.verbatim.name;
  if (!type.is_nested()) {
    return JsonString(!name.empty() && SameShape(ParsePrimitive(name), type) ? name : PrimitiveName(type));
  }
  const auto& fields = type.fields;
  JsonObject json;
  if (type.kind == Type::kArray) {
    json.Add("type", "array")
        .Raw("elementType", SchemaJson(fields[0].type))
        .Add("containsNull", fields[0].nullable);
  } else if (type.kind == Type::kMap) {
    json.Add("type", "map")
        .Raw("keyType", SchemaJson(fields[0].type))
        .Raw("valueType", SchemaJson(fields[1].type))
        .Add("valueContainsNull", fields[1].nullable);
  } else {
    std::vector<std::string> items;
    for (const Field& field : fields) items.push_back(FieldJson(field));
    json.Add("type", "struct").Raw("fields", "[" + Join(items, ",") + "]");
  }
  return json.Members(type.verbatim.other_members).str();
}

/// The parser could tell the depth to a callback, but with one it takes quadratic time over a list of fields.
void RequireShallowSchema(std::string_view json) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '}' || c == ']') {
      --depth;
    } else if ((c == '{' || c == '[') && ++depth > kMaxJsonDepth) {
      throw Error(ErrorCode::kCorrupt,
                  Format("the schema nests deeper than the limit of {} levels", kMaxJsonDepth));
    }
  }
}

int IntegerDigits(const Type& type) {
  if (type.kind == Type::kDecimal) return type.precision - type.scale;
  return type.kind == Type::kLong ? 20 : 10;
}

}  // namespace

Type Type::Struct(std::vector<Field> fields) { return {.kind = kStruct, .fields = std::move(fields)}; }

Type Type::Array(Type element, bool contains_null) {
  return {.kind = kArray, .fields = {{"element", std::move(element), contains_null}}};
}

Type Type::Map(Type key, Type value, bool value_contains_null) {
  return {.kind = kMap,
          .fields = {{"key", std::move(key), false}, {"value", std::move(value), value_contains_null}}};
}

const Field* Type::Find(std::string_view name) const {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) {
    found =
        std::ranges::find_if(fields, [&](const Field& field) { return EqualsIgnoreCase(field.name, name); });
  }
  return found == fields.end() ? nullptr : &*found;
}

Field* Type::Find(std::string_view name) { return const_cast<Field*>(std::as_const(*this).Find(name)); }

const Field& Type::Get(std::string_view name) const {
  if (const Field* field = Find(name)) return *field;
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  throw Error(ErrorCode::kInvalidArgument, Format("there is no column named '{}'", name),
              names.empty() ? "" : SuggestNames(name, names, Format("the columns are: {}", Join(names))));
}

bool Type::operator==(const Type& other) const {
  return kind == other.kind && precision == other.precision && scale == other.scale && fields == other.fields;
}

std::optional<std::string> Field::Text(const std::string& key) const {
  const auto found = metadata.find(key);
  if (found == metadata.end()) return std::nullopt;
  const Json value = Json::parse(found->second, nullptr, false);
  return value.is_string() ? value.get<std::string>() : found->second;
}

std::optional<std::int64_t> Field::Number(const std::string& key) const {
  return ParseInt(Text(key).value_or(""));
}

void Field::SetText(const std::string& key, std::string_view value) { metadata[key] = JsonString(value); }

Type ParseSchema(std::string_view json) {
  RequireShallowSchema(json);
  try {
    Json parsed = Json::parse(json, nullptr, false);
    if (parsed.is_discarded()) parsed = Json::parse(ToStrictJson(json));
    Type schema = ParseType(parsed);
    if (schema.kind != Type::kStruct) throw Error(ErrorCode::kCorrupt, "the schema is not a struct");
    return schema;
  } catch (const Json::exception& error) {
    throw Error(ErrorCode::kCorrupt, Format("the schema is not valid: {}", error.what()));
  }
}

std::string FieldJson(const Field& field) {
  JsonObject metadata;
  for (const auto& [key, value] : field.metadata) metadata.Raw(key, value);
  return JsonObject()
      .Add("name", field.name)
      .Raw("type", SchemaJson(field.type))
      .Add("nullable", field.nullable)
      .Add("metadata", metadata)
      .Members(field.other_members)
      .str();
}

std::string SchemaJson(const Type& schema) {
  if (!schema.is_user_defined()) return SqlTypeJson(schema);
  return JsonObject().Members(schema.verbatim.udt_members).Raw("sqlType", SqlTypeJson(schema)).str();
}

std::string TypeName(const Type& type) {
  if (IsCarried(type)) return type.verbatim.name;
  if (type.kind == Type::kDecimal) return Format("decimal({},{})", type.precision, type.scale);
  if (!type.is_nested()) return std::string(PrimitiveOf(type.kind).in_sql);
  std::vector<std::string> items;
  for (const Field& field : type.fields) {
    items.push_back((type.kind == Type::kStruct ? field.name + ":" : "") + TypeName(field.type));
  }
  const char* name = type.kind == Type::kStruct ? "struct" : (type.kind == Type::kMap ? "map" : "array");
  return Format("{}<{}>", name, Join(items, ","));
}

bool SameShape(const Type& a, const Type& b) {
  return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale &&
         std::ranges::equal(a.fields, b.fields, [](const Field& x, const Field& y) {
           return x.name == y.name && SameShape(x.type, y.type);
         });
}

bool HasNotNullField(const Type& type) {
  return type.has_columns() && std::ranges::any_of(type.fields, [](const Field& field) {
           return !field.nullable || HasNotNullField(field.type);
         });
}

bool IsWidening(const Type& from, const Type& to) {
  if (IsCarried(from) || IsCarried(to)) return false;
  if (from.is_integer() && to.is_integer()) return from.kind < to.kind;
  if (to.kind == Type::kDouble)
    return from.kind == Type::kFloat || (from.is_integer() && from.kind != Type::kLong);
  if (to.kind == Type::kDecimal && (from.is_integer() || from.kind == Type::kDecimal)) {
    return !SameShape(from, to) && to.scale >= from.scale && IntegerDigits(to) >= IntegerDigits(from);
  }
  return from.kind == Type::kDate && to.kind == Type::kTimestampNtz;
}

}  // namespace upriver
