#include <array>

#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

constexpr auto kJsonOverloads = std::to_array<Overload>({
    {"json_array_length", "s", 'i',
     "CASE WHEN json_valid($1) THEN if(json_type($1) = 'ARRAY', json_array_length($1), NULL) END"},
    {"json_object_keys", "s", 'S',
     "CASE WHEN json_valid($1) THEN if(json_type($1) = 'OBJECT', json_keys($1), NULL) END"},
});

Expr GetJsonObject(const Call& call) {
  Exprs values = call.Require("ss");
  std::string path = ConstantText(values[1], "a JSON path");
  if (path.find('*') != std::string::npos) Unsupported("* in a JSON path", "use from_json");
  if (!path.starts_with('$')) return Cast(NullLiteral(), Type::kString);
  for (std::size_t open = 0; (open = path.find("['")) != std::string::npos;) {
    const std::size_t close = path.find("']", open + 2);
    if (close == std::string::npos) return Cast(NullLiteral(), Type::kString);
    path.replace(close, 2, "\"").replace(open, 2, ".\"");
  }
  return Make(Type::kString, "CASE WHEN json_valid($1) THEN json_extract_string($1, $2) END",
              {values[0], StringLiteral(path)});
}

/// NULL for NULL, which a struct leaves out.
Expr WriteJson(const Expr& value) {
  const Type& type = value.type;
  const auto quoted = [](const Expr& text) {
    return Make(Type::kString, "CAST(to_json($1) AS VARCHAR)", {text});
  };
  if (type.kind == Type::kArray) {
    return Make(Type::kString,
                "('[' || array_to_string(list_transform($1, lambda _j: coalesce($2, 'null')), ',') || ']')",
                {value, WriteJson({"_j", ElementOf(type)})});
  }
  if (type.kind == Type::kMap) {
    const Expr entry{"_j", Type::Struct(type.fields)};
    return Make(Type::kString,
                "('{' || array_to_string(list_transform(map_entries($1), lambda _j: $2 || ':' || "
                "coalesce($3, 'null')), ',') || '}')",
                {value, quoted(Cast(FieldAt(entry, 0), Type::kString)), WriteJson(FieldAt(entry, 1))});
  }
  if (IsStruct(type)) {
    return Let(value, [&](const Expr& row) {
      Exprs members;
      for (std::size_t i = 0; i < type.fields.size(); ++i) {
        members.push_back(Make(Type::kString, "$1 || ':' || $2",
                               {quoted(StringLiteral(type.fields[i].name)), WriteJson(FieldAt(row, i))}));
      }
      return Make(Type::kString, "CASE WHEN $1 IS NOT NULL THEN '{' || concat_ws(',', $2) || '}' END",
                  {row, Verbatim(JoinSql(members))});
    });
  }
  if (IsTimestamp(type)) {
    return quoted(FormatWithPattern(
        value, type.kind == Type::kTimestamp ? "yyyy-MM-dd'T'HH:mm:ss.SSSXXX" : "yyyy-MM-dd'T'HH:mm:ss.SSS"));
  }
  if (type.kind == Type::kBinary) return quoted(Make(Type::kString, "to_base64($1)", {value}));
  const Expr text = Cast(value, Type::kString);
  if (type.is_float()) return Make(Type::kString, R"(regexp_replace($1, '.*[Ny]', '"\0"'))", {text});
  return type.kind == Type::kString || type.kind == Type::kDate ? quoted(text) : text;
}

/// A value of another type than the schema's is NULL.
Expr ReadJson(const Expr& json, const Type& type, const Zone& zone) {
  const auto when = [&](std::string_view kinds, const Expr& value) {
    return Make(type, Format("CASE WHEN json_type($1) IN ({}) THEN $2 END", kinds), {json, value});
  };
  const auto member = [&](const Expr& name) {
    return Make(Type::kString, "json_extract($1, '/' || replace(replace($2, '~', '~0'), '/', '~1'))",
                {json, name});
  };
  if (type.kind == Type::kArray) {
    return when("'ARRAY'", Make(type, "list_transform(json_extract($1, '$[*]'), lambda _j: $2)",
                                {json, ReadJson({"_j"}, ElementOf(type), zone)}));
  }
  if (type.kind == Type::kMap) {
    if (type.fields[0].type.kind != Type::kString) throw Problem("the keys of a JSON object are strings");
    return when("'OBJECT'",
                Make(type, "map(json_keys($1), list_transform(json_extract($1, '$.*'), lambda _j: $2))",
                     {json, ReadJson({"_j"}, type.fields[1].type, zone)}));
  }
  if (type.kind == Type::kStruct) {
    Exprs fields;
    for (const Field& field : type.fields) {
      fields.push_back(Let(member(StringLiteral(field.name)),
                           [&](const Expr& inner) { return ReadJson(inner, field.type, zone); }));
      fields.back().name = field.name;
    }
    return when("'OBJECT'", MakeStruct(fields));
  }
  const Expr text = Make(Type::kString, "json_extract_string($1, '$')", {json});
  if (type.kind == Type::kString) return text;
  if (type.kind == Type::kBinary || type.kind == Type::kVariant)
    Unsupported(Format("reading {} from JSON", TypeName(type)));
  const Expr value = Cast(text, type, &zone, OnFailure::kNull);
  if (type.kind == Type::kDecimal) return value;
  if (type.is_numeric()) return when("'BIGINT', 'UBIGINT', 'DOUBLE'", value);
  return when(type.kind == Type::kBoolean ? "'BOOLEAN'" : "'VARCHAR'", value);
}

/// Such as `array<int>` or `a INT, b STRING`.
Type ParseTypeText(const std::string& text) {
  const bool list = !Cursor(text).Peek(1).Is("<");
  const std::string whole = list ? Format("struct<{}>", text) : text;
  Cursor cursor(whole);
  Type type = TakeType(cursor).type;
  cursor.ExpectEnd();
  return type;
}

Expr FromJson(const Call& call) {
  const Exprs values = call.Require("ss");
  const Type type = ParseTypeText(ConstantText(values[1], "a schema"));
  // Spark reads text that is not an object as a struct of NULLs.
  const char* document =
      type.kind == Type::kStruct
          ? "CASE WHEN json_valid($1) AND ltrim($1) LIKE '{%' THEN $1 WHEN trim($1) <> '' THEN '{}' END"
          : "CASE WHEN json_valid($1) THEN $1 END";
  return Make(type, "list_transform([$1], lambda _j: $2)[1]",
              {Make(Type::kString, document, values), ReadJson({"_j"}, type, call.zone)});
}

constexpr auto kJsonSpecials = std::to_array<Special>({
    {"get_json_object", GetJsonObject},
    {"from_json", FromJson},
    {"to_json",
     [](const Call& call) {
       if (call.size() != 1 || !call[0].type.is_nested()) call.Mismatch();
       return WriteJson(call[0]);
     }},
});

}  // namespace

FunctionGroup JsonFunctions() { return {kJsonOverloads, kJsonSpecials}; }

}  // namespace upriver::dialect
