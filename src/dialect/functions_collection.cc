#include <algorithm>
#include <array>

#include "dialect/functions.h"
#include "dialect/value_limits.h"

namespace upriver::dialect {
namespace {

constexpr auto kCollectionOverloads = std::to_array<Overload>({
    {.names = "array",
     .takes = {OneOrMore(Arg::kCommon)},
     .gives = Gives::kArrayOfFirst,
     .sql = "list_value($*)"},
    {.names = "size cardinality array_size", .takes = {Arg::kArray}, .gives = Gives::kInt, .sql = "len($1)"},
    {.names = "size cardinality", .takes = {Arg::kMap}, .gives = Gives::kInt, .sql = "cardinality($1)"},
    {.names = "[]",
     .takes = {Arg::kArray, Arg::kWholeNumber},
     .gives = Gives::kElementOfFirst,
     .sql =
         "CASE WHEN $2 < 0 AND $1 IS NOT NULL OR $2 >= len($1) THEN error('the index ' || $2 || ' is out of "
         "bounds for an array of ' || "
         "len($1) || '; get() gives NULL for it') ELSE list_extract($1, $2 + 1) END"},
    {.names = "get",
     .takes = {Arg::kArray, Arg::kInt},
     .gives = Gives::kElementOfFirst,
     .sql = "CASE WHEN $2 >= 0 THEN list_extract($1, $2 + 1) END"},
    {.names = "element_at",
     .takes = {Arg::kArray, Arg::kWholeNumber},
     .gives = Gives::kElementOfFirst,
     .sql = "CASE WHEN $2 = 0 OR abs($2) > len($1) THEN error('the index ' || $2 || ' is out of bounds; "
            "element_at "
            "counts "
            "from 1, and try_element_at gives NULL past the end') ELSE list_extract($1, $2) END"},
    {.names = "try_element_at",
     .takes = {Arg::kArray, Arg::kWholeNumber},
     .gives = Gives::kElementOfFirst,
     .sql = "CASE WHEN $2 = 0 THEN error('try_element_at counts from 1') ELSE list_extract($1, $2) END"},
    {.names = "array_contains",
     .takes = {Arg::kArray, Arg::kElement},
     .gives = Gives::kBoolean,
     .sql = "CASE WHEN list_contains($1, $2) THEN true WHEN $2 IS NOT NULL AND list_count($1) = len($1) THEN "
            "false "
            "END"},
    {.names = "array_position",
     .takes = {Arg::kArray, Arg::kElement},
     .gives = Gives::kBigint,
     .sql = "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN coalesce(list_position($1, $2), 0) END"},
    {.names = "array_append",
     .takes = {Arg::kArray, Arg::kElement},
     .gives = Gives::kTypeOfFirst,
     .sql = "CASE WHEN $1 IS NOT NULL THEN list_append($1, $2) END"},
    {.names = "array_prepend",
     .takes = {Arg::kArray, Arg::kElement},
     .gives = Gives::kTypeOfFirst,
     .sql = "CASE WHEN $1 IS NOT NULL THEN list_prepend($2, $1) END"},
    {.names = "array_remove",
     .takes = {Arg::kArray, Arg::kElement},
     .gives = Gives::kTypeOfFirst,
     .sql = "CASE WHEN $2 IS NOT NULL THEN list_filter($1, lambda _e: _e IS DISTINCT FROM $2) END"},
    {.names = "array_compact",
     .takes = {Arg::kArray},
     .gives = Gives::kTypeOfFirst,
     .sql = "list_filter($1, lambda _e: _e IS NOT NULL)"},
    {.names = "array_distinct",
     .takes = {Arg::kArray},
     .gives = Gives::kTypeOfFirst,
     .sql = "list_filter($1, lambda _e, _i: list_position($1, _e) = _i)"},
    {.names = "slice",
     .takes = {Arg::kArray, Arg::kInt, Arg::kInt},
     .gives = Gives::kTypeOfFirst,
     .sql = "CASE WHEN $2 = 0 OR $3 < 0 THEN error('slice counts from 1, and takes no negative length') "
            "WHEN -$2 > len($1) THEN $1[:0] ELSE $1[$2:][:$3] END"},
});

Expr Lookup(const Call& call) {
  const Exprs values = call.Require({Arg::kAny, Arg::kAny});
  if (IsStruct(values[0].type) && call.name == "[]") {
    const Field* field = values[0].type.Find(ConstantText(values[1], "a field's name"));
    if (field != nullptr) return FieldAt(values[0], field - values[0].type.fields.data());
  }
  if (values[0].kind() != Type::kMap) call.Mismatch();
  Type map = values[0].type;
  map.fields[0].type = CommonType(map.fields[0].type, values[1].type);
  const Exprs both{Cast(values[0], map, &call.zone), Cast(values[1], map.fields[0].type, &call.zone)};
  if (call.name == "map_contains_key") return Make(Type::kBoolean, "map_contains($1, $2)", both);
  return Make(map.fields[1].type, "map_extract_value($1, $2)", both);
}

Expr Struct(const Call& call) {
  if (call.name == "struct") return MakeStruct(call.arguments);
  if (call.size() % 2 == 1) call.Mismatch();
  Exprs fields;
  for (std::size_t i = 0; i < call.size(); i += 2) {
    fields.push_back({call[i + 1].sql, call[i + 1].type, ConstantText(call[i], "a field's name")});
  }
  return MakeStruct(fields);
}

Expr Map(const Call& call) {
  if (call.size() % 2 == 1) call.Mismatch();
  std::array<Exprs, 2> sides;
  for (std::size_t i = 0; i < call.size(); ++i) sides.at(i % 2).push_back(call[i]);
  return {Format("map([{}], [{}])", JoinSql(Unify(sides[0], call.zone)), JoinSql(Unify(sides[1], call.zone))),
          Type::Map(CommonType(sides[0]), CommonType(sides[1]))};
}

Expr MapPart(const Call& call) {
  const Exprs values = call.Require({Arg::kMap});
  const std::vector<Field>& sides = values[0].type.fields;
  Type part = Type::Struct(sides);
  if (call.name == "map_keys") part = sides[0].type;
  if (call.name == "map_values") part = sides[1].type;
  return Make(Type::Array(part), call.name + "($1)", values);
}

Expr MapFrom(const Call& call) {
  if (call.name == "map_from_arrays") {
    const Exprs values = call.Require({Arg::kArray, Arg::kArray});
    return Make(Type::Map(ElementOf(values[0].type), ElementOf(values[1].type)), "map($1, $2)", values);
  }
  const Exprs values = call.Require({Arg::kArray});
  const Type& entry = ElementOf(values[0].type);
  if (!IsStruct(entry) || entry.fields.size() != 2) call.Mismatch();
  return Make(Type::Map(entry.fields[0].type, entry.fields[1].type), "map_from_entries($1)", values);
}

/// DuckDB's own map_concat lets a later key win, where Spark raises an error.
Expr MapConcat(const Call& call) {
  Exprs entries;
  for (const Expr& map : Unify(call.Require({OneOrMore(Arg::kMap)}), call.zone))
    entries.push_back(MapPart({"map_entries", {map}}));
  return MapFrom({"map_from_entries", {CallFunction({"concat", entries, call.zone})}});
}

Expr TextToMap(const Call& call) {
  Exprs values = call.Require({Arg::kString, Optional(Arg::kString), Optional(Arg::kString)});
  if (values.size() < 2) values.push_back(StringLiteral(","));
  if (values.size() < 3) values.push_back(StringLiteral(":"));
  const Expr pairs = CallFunction({"split", {values[0], values[1]}});
  const Expr pair = CallFunction({"split", {{"_p", {Type::kString}}, values[2], IntegerLiteral(2)}});
  return Make(Type::Map({Type::kString}, {Type::kString}),
              "map_from_entries(list_transform(list_transform($1, lambda _p: $2), "
              "lambda _p: row(_p[1], _p[2])))",
              {pairs, pair});
}

Expr SetOperation(const Call& call) {
  const Exprs values = Unify(call.Require({Arg::kArray, Arg::kArray}), call.zone);
  if (call.name == "arrays_overlap") {
    return Make(Type::kBoolean,
                "CASE WHEN list_has_any($1, $2) THEN true WHEN len($1) * len($2) = list_count($1) * "
                "list_count($2) THEN false END",
                values);
  }
  const std::string kept = call.name == "array_union"
                               ? "list_concat($1, $2)"
                               : Format("list_filter($1, lambda _e: list_position($2, _e) IS {}NULL)",
                                        call.name == "array_except" ? "" : "NOT ");
  return CallFunction(
      {"array_distinct",
       {Make(values[0].type, Format("CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN {} END", kept),
             values)}});
}

Expr ArrayJoin(const Call& call) {
  Exprs values = call.Require({Arg::kArray, Arg::kString, Optional(Arg::kString)});
  values[0] = Cast(values[0], Type::Array({Type::kString}));
  const char* items = values.size() == 2 ? "list_filter($1, lambda _e: _e IS NOT NULL)"
                                         : "list_transform($1, lambda _e: coalesce(_e, $3))";
  values[0] = Make(values[0].type, items, values);
  // DuckDB joins only with a constant, so each element takes the separator before it and the first is cut
  // off.
  const Expr elements = WithinStringLimit(call.name, Verbatim("$1"), {"len($1) * strlen($2)"});
  return Make(
      Type::kString,
      Format("CASE WHEN len($1) = 0 THEN left($2, 0) ELSE substring(list_aggregate(list_transform({}, "
             "lambda _a: $2 || _a), 'string_agg', ''), length($2) + 1) END",
             elements.sql),
      values);
}

Expr SortElements(const Call& call) {
  const Exprs values = call.Require({Arg::kArray, Optional(Arg::kBoolean)});
  Expr ascending = SortedArray(values[0], "'ASC', 'NULLS FIRST'");
  if (values.size() == 1) return ascending;
  return Make(values[0].type, "CASE WHEN $1 THEN $2 ELSE $3 END",
              {values[1], ascending, SortedArray(values[0], "'DESC', 'NULLS LAST'")});
}

Expr ExtremeElement(const Call& call) {
  const Exprs values = call.Require({Arg::kArray});
  const Type& element = ElementOf(values[0].type);
  const bool least = call.name == "array_min";
  if (!element.is_nested()) return Make(element, least ? "list_min($1)" : "list_max($1)", values);
  return Make(element, "list_extract($1, 1)",
              {SortedArray(values[0], least ? "'ASC', 'NULLS LAST'" : "'DESC', 'NULLS LAST'")});
}

/// About how many bytes a value takes, counting five for a number so that the limits on bytes and elements
/// agree.
std::string BytesOf(const Expr& value) {
  if (value.kind() == Type::kString) return Format("coalesce(strlen({}), 0)", value.sql);
  if (value.kind() == Type::kBinary) return Format("coalesce(octet_length({}), 0)", value.sql);
  if (value.kind() == Type::kMap)
    return BytesOf({Format("map_entries({})", value.sql), Type::Array(Type::Struct(value.type.fields))});
  if (value.kind() == Type::kArray) {
    return Format("coalesce(list_sum(list_transform({}, lambda _b: {})), 0)", value.sql,
                  BytesOf({"_b", ElementOf(value.type)}));
  }
  if (!IsStruct(value.type)) return std::to_string(kMaxStringBytes / kMaxArrayElements);
  std::vector<std::string> fields(value.type.fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i] = BytesOf({Format("struct_extract_at({}, {})", value.sql, i + 1), value.type.fields[i].type});
  return Format("list_sum([{}])", Join(fields));
}

Expr RepeatElement(const Call& call) {
  const Exprs values = call.Require({Arg::kAny, Arg::kInt});
  const Expr bytes{Format("CAST($2 AS HUGEINT) * {}", BytesOf({"$1", values[0].type}))};
  const Expr count = WithinArrayLimit(call.name, WithinStringLimit(call.name, Verbatim("$2"), bytes), {"$2"});
  return Make(Type::Array(values[0].type), Format("list_transform(range({}), lambda _e: $1)", count.sql),
              values);
}

Expr Flatten(const Call& call) {
  const Exprs values = call.Require({Arg::kArray});
  if (ElementOf(values[0].type).kind != Type::kArray) call.Mismatch();
  return Make(ElementOf(values[0].type), "CASE WHEN list_count($1) = len($1) THEN flatten($1) END", values);
}

Expr Zip(const Call& call) {
  const Exprs values = call.Require({OneOrMore(Arg::kArray)});
  Type row = Type::Struct({});
  std::string missing = "false";
  for (const Expr& value : values) {
    const bool named = value.name.find('(') == std::string::npos && row.Find(value.name) == nullptr;
    row.fields.push_back({named ? value.name : std::to_string(row.fields.size()), ElementOf(value.type)});
    missing += Format(" OR {} IS NULL", value.sql);
  }
  return {Format("CASE WHEN NOT ({}) THEN CAST(list_zip({}) AS {}[]) END", missing, JoinSql(values),
                 DuckDbType(row)),
          Type::Array(row)};
}

Expr Sequence(const Call& call) {
  Exprs values = call.Require({Arg::kCommon, Arg::kCommon, Optional(Arg::kAny)});
  const Type type = values[0].type;
  if (!type.is_integer() && !IsTemporal(type)) call.Mismatch();
  if (values.size() == 2) {
    const Expr direction = Make(Type::kInteger, "if($1 <= $2, 1, -1)", values);
    values.push_back(type.is_integer() ? direction
                                       : Make(IntervalType(IntervalUnit::kDays), "to_days($1)", {direction}));
  }
  const Expr count{type.is_integer() ? "(CAST($2 AS HUGEINT) - $1) // $3 + 1"
                                     : "(CAST(epoch_us($2) AS HUGEINT) - epoch_us($1)) // epoch_us($3) + 1"};
  const std::string series =
      Format("generate_series($1, {}, $3)", WithinArrayLimit(call.name, Verbatim("$2"), count).sql);
  std::string elements = series;
  if (IsTemporal(type)) {
    // Each element is counted from the start, so that the 31st of a month comes back after a shorter month.
    const Expr element = AddInterval({"$1", type}, {"($3 * _i)", values[2].type}, call.zone);
    elements = Format(
        "list_filter(list_transform(range(len({}) + 1), lambda _i: {}), lambda _e: _e BETWEEN "
        "least($1, $2) AND greatest($1, $2))",
        series, element.sql);
  }
  values.push_back(Verbatim(DuckDbType(type)));
  return Make(Type::Array(type),
              Format("CASE WHEN len({}) = 0 THEN error('the step of a sequence must "
                     "lead to its end') ELSE CAST({} AS $4[]) END",
                     series, elements),
              values);
}

constexpr auto kCollectionSpecials = std::to_array<Special>({
    {"array", [](const Call&) { return Expr{"[]", Type::Array({})}; }},
    {"[] element_at try_element_at map_contains_key", Lookup},
    {"struct named_struct", Struct},
    {"map", Map},
    {"map_keys map_values map_entries", MapPart},
    {"map_from_arrays map_from_entries", MapFrom},
    {"map_concat", MapConcat},
    {"str_to_map", TextToMap},
    {"array_union array_intersect array_except arrays_overlap", SetOperation},
    {"array_join", ArrayJoin},
    {"sort_array", SortElements},
    {"array_min array_max", ExtremeElement},
    {"array_repeat", RepeatElement},
    {"flatten", Flatten},
    {"arrays_zip", Zip},
    {"sequence", Sequence},
});

}  // namespace

FunctionGroup CollectionFunctions() { return {kCollectionOverloads, kCollectionSpecials}; }

}  // namespace upriver::dialect
