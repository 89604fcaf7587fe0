#include <array>

#include "dialect/engine_functions.h"
#include "dialect/functions.h"
#include "dialect/spark_json.h"

namespace upriver::dialect {
namespace {

Expr DescribeJson(const Call& call) {
  const Exprs values = call.Require({Arg::kString});
  const std::string json = Format("{}($1, '$')", kJsonAtPathFunction);
  if (call.name == "json_array_length")
    return Make(Type::kInteger,
                Format(R"(if(regexp_matches($1, '^\s*\['), json_array_length({}), NULL))", json), values);
  return Make(Type::Array({Type::kString}),
              Format(R"(if(regexp_matches($1, '^\s*\{{'), json_keys({}), NULL))", json), values);
}

Expr GetJsonObject(const Call& call) {
  const Exprs values = call.Require({Arg::kString, Arg::kString});
  // A literal path is checked now, so that the error points at it.
  if (values[1].literal) JsonAtPath("", *values[1].literal);
  return Make(Type::kString, Format("{}($1, $2)", kJsonAtPathFunction), values);
}

/// Java prints a decimal below 0.000001 with an exponent, as in 1.5E-7.
Expr JavaDecimalText(const Expr& value) {
  if (value.type.scale <= 6) return Cast(value, Type::kString);
  constexpr std::string_view kSignificant = "coalesce(nullif(ltrim($1, '-0.'), ''), '0')";
  return Make(
      Type::kString,
      Format(R"(CASE WHEN regexp_matches($1, '^-?0\.000000') THEN regexp_extract($1, '^-') || )"
             R"(rtrim(regexp_replace({0}, '.', '\0.'), '.') || 'E' || (length({0}) - 1 - {1}) ELSE $1 END)",
             kSignificant, value.type.scale),
      {Cast(value, Type::kString)});
}

/// Spark prints a map's key in the form that it holds it: a date as days, a timestamp as microseconds, and a
/// struct or an array as [1,a].
Expr KeyText(const Expr& key) {
  const auto or_null = [](const Expr& part) { return Format("coalesce({}, 'null')", KeyText(part).sql); };
  if (key.kind() == Type::kArray) {
    return Make(Type::kString, "('[' || array_to_string(list_transform($1, lambda _k: $2), ',') || ']')",
                {key, Verbatim(or_null({"_k", ElementOf(key.type)}))});
  }
  if (IsStruct(key.type)) {
    std::vector<std::string> fields(key.type.fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = or_null(FieldAt(key, i));
    return {
        Format("CASE WHEN {} IS NOT NULL THEN '[' || concat_ws(',', {}) || ']' END", key.sql, Join(fields)),
        {Type::kString}};
  }
  if (key.kind() == Type::kDate) return Cast(CallFunction({"unix_date", {key}}), Type::kString);
  if (IsTimestamp(key.type)) return Make(Type::kString, "CAST(epoch_us($1) AS VARCHAR)", {key});
  if (key.kind() == Type::kDecimal) return JavaDecimalText(key);
  // For these Spark prints an address in memory.
  if (key.kind() == Type::kBinary || key.kind() == Type::kMap)
    Unsupported(Format("to_json of a map with {} in its keys", Spelling(key.type)),
                "make the keys strings with transform_keys");
  return Cast(key, Type::kString);
}

/// The value as JSON text. For NULL it gives NULL and not `null`, since a struct leaves such a field out.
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
                {value, quoted(KeyText(FieldAt(entry, 0))), WriteJson(FieldAt(entry, 1))});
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
  if (type.kind == Type::kVariant) return VariantAsJson(value);
  if (type.kind == Type::kBinary) return quoted(Make(Type::kString, "to_base64($1)", {value}));
  if (type.kind == Type::kDecimal) return JavaDecimalText(value);
  const Expr text = Cast(value, Type::kString);
  if (type.is_float()) return Make(Type::kString, R"(regexp_replace($1, '.*[Ny]', '"\0"'))", {text});
  return type.kind == Type::kString || type.kind == Type::kDate ? quoted(text) : text;
}

/// Reads JSON text as a value of `type`. A part that is of another type than the schema says becomes NULL.
Expr ReadJson(const Expr& json, const Type& type, const Zone& zone) {
  const auto when = [&](std::string_view kinds, const Expr& value) {
    return Make(type, Format("CASE WHEN json_type($1) IN ({}) THEN $2 END", kinds), {json, value});
  };
  const auto member = [&](const Expr& name) {
    return Make(Type::kString, Format("{}($1, $2)", kJsonMemberFunction), {json, name});
  };
  if (type.kind == Type::kArray) {
    return when("'ARRAY'", Make(type, Format("list_transform({}($1), lambda _j: $2)", kJsonChildrenFunction),
                                {json, ReadJson({"_j"}, ElementOf(type), zone)}));
  }
  if (type.kind == Type::kMap) {
    if (type.fields[0].type.kind != Type::kString) throw Problem("the keys of a JSON object are strings");
    return when(
        "'OBJECT'",
        Make(type, Format("map(json_keys($1), list_transform({}($1), lambda _j: $2))", kJsonChildrenFunction),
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
  if (type.kind == Type::kString) return JsonValueText(json);
  // A number keeps all its digits.
  const Expr text =
      Make(Type::kString, R"(if(starts_with($1, '"'), json_extract_string($1, '$'), $1))", {json});
  if (type.kind == Type::kBinary || type.kind == Type::kVariant)
    Unsupported(Format("reading {} from JSON", TypeName(type)));
  const Expr value = Cast(text, type, &zone, OnFailure::kNull);
  if (type.kind == Type::kDecimal) return value;
  if (type.is_numeric()) return when("'BIGINT', 'UBIGINT', 'DOUBLE'", value);
  return when(type.kind == Type::kBoolean ? "'BOOLEAN'" : "'VARCHAR'", value);
}

Expr FromJson(const Call& call) {
  const Exprs values = call.Require({Arg::kString, Arg::kString});
  const Type type = ParseTypeText(ConstantText(values[1], "a schema"));
  if (!type.is_nested()) {
    throw Problem(Format("from_json gives a struct, an array or a map, and not {}", TypeName(type)),
                  "parse_json gives a variant");
  }
  // Spark reads text that is not an object as a struct of NULLs.
  const Expr standard = Make(Type::kString, Format("{}($1)", kStandardJsonFunction), values);
  const Expr document =
      type.kind != Type::kStruct
          ? standard
          : Make(Type::kString, "CASE WHEN starts_with($2, '{') THEN $2 WHEN trim($1) <> '' THEN '{}' END",
                 {values[0], standard});
  return Make(type, "list_transform([$1], lambda _j: $2)[1]", {document, ReadJson({"_j"}, type, call.zone)});
}

constexpr auto kJsonSpecials = std::to_array<Special>({
    {"get_json_object", GetJsonObject},
    {"json_array_length json_object_keys", DescribeJson},
    {"from_json", FromJson},
    {"to_json",
     [](const Call& call) {
       if (call.size() != 1 || (!call[0].type.is_nested() && call[0].kind() != Type::kVariant))
         call.Mismatch();
       return WriteJson(call[0]);
     }},
});

}  // namespace

Expr JsonValueText(const Expr& json) {
  return Make(Type::kString, Format("{}(nullif($1, 'null'), '$')", kJsonAtPathFunction), {json});
}

Type ParseTypeText(const std::string& text) {
  const Token second = Cursor(text).Peek(1);
  const std::string whole = second.is_name() || second.Is(":") ? Format("struct<{}>", text) : text;
  Cursor cursor(whole);
  Type type = TakeType(cursor).type;
  cursor.ExpectEnd();
  return type;
}

FunctionGroup JsonFunctions() { return {{}, kJsonSpecials}; }

}  // namespace upriver::dialect
