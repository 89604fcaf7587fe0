#include <algorithm>
#include <array>

#include "dialect/collations.h"
#include "dialect/engine_functions.h"
#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

constexpr std::array kGenerators = {"explode", "posexplode", "inline",
                                    "stack",   "json_tuple", "variant_explode"};

std::string_view WithoutOuter(std::string_view name) {
  return name.ends_with("_outer") ? name.substr(0, name.size() - 6) : name;
}

/// Arrays that stand side by side in one select list are unnested in step.
Expr Unnest(const Expr& array, const Expr& element, std::string name, bool outer) {
  const Expr items = Make(Type::kVoid, "list_transform($1, lambda _g, _i: $2)", {array, element});
  return {Fill(outer ? "unnest(CASE WHEN len($1) > 0 THEN $1 ELSE [NULL] END)" : "unnest($1)", {items}),
          element.type, std::move(name)};
}

Exprs Stack(const Call& call) {
  const Exprs values = call.Require({Arg::kWholeNumber, OneOrMore(Arg::kAny)});
  const std::int64_t rows = ConstantInteger(values[0], "a number of rows");
  if (rows < 1 || rows > 10'000) throw Problem("stack makes 1 to 10000 rows");
  // The values fill the rows from left to right, and NULLs make up the last.
  const std::size_t value_count = values.size() - 1;
  const std::size_t width = (value_count + rows - 1) / rows;
  Exprs columns;
  for (std::size_t column = 0; column < width; ++column) {
    Exprs cells;
    for (std::size_t at = column + 1; std::ssize(cells) < rows; at += width)
      cells.push_back(at < values.size() ? values[at] : NullLiteral());
    columns.push_back({Format("unnest([{}])", JoinSql(Unify(cells, call.zone))), CommonType(cells),
                       Format("col{}", column)});
  }
  return columns;
}

Exprs JsonTuple(const Call& call) {
  const Exprs values = call.Require({Arg::kString, OneOrMore(Arg::kString)});
  Exprs columns;
  for (std::size_t i = 1; i < values.size(); ++i) {
    columns.push_back(JsonValueText(
        Make(Type::kString, Format("{}($1, $2)", kJsonMemberFunction), {values[0], values[i]})));
    columns.back().name = Format("c{}", i - 1);
  }
  return columns;
}

}  // namespace

bool IsGenerator(std::string_view name) { return std::ranges::count(kGenerators, WithoutOuter(name)) > 0; }

Exprs Generate(const Call& call) {
  const std::string_view name = WithoutOuter(call.name);
  if (name == "stack") return Stack(call);
  if (name == "json_tuple") return JsonTuple(call);
  const bool outer = name != call.name;
  const Expr position{"CAST(_i - 1 AS INTEGER)", {Type::kInteger}, "pos"};
  if (name == "variant_explode") {
    const Expr members = VariantMembers(call.Require({Arg::kVariant})[0]);
    const Expr member{"_g", ElementOf(members.type)};
    return {Unnest(members, position, "pos", outer), Unnest(members, FieldAt(member, 0), "key", outer),
            Unnest(members, FieldAt(member, 1), "value", outer)};
  }
  const bool map = call.Match({Arg::kMap}).has_value();
  const Expr array = map ? CallFunction({"map_entries", call.arguments}) : call.Require({Arg::kArray})[0];
  const Expr element{"_g", ElementOf(array.type)};
  if (name == "inline" && (map || !IsStruct(element.type))) call.Mismatch();
  Exprs parts{{element.sql, element.type, "col"}};
  if (map || name == "inline") {
    parts.clear();
    for (std::size_t i = 0; i < element.type.fields.size(); ++i) parts.push_back(FieldAt(element, i));
  }
  if (name == "posexplode") parts.insert(parts.begin(), position);
  if (parts.size() > 1 && IsRandom(array)) Unsupported(Format("{} of a random value", name));
  for (Expr& part : parts) {
    part = Unnest(array, part, part.name, outer);
    InheritCollation(part, {array});
  }
  return parts;
}

}  // namespace upriver::dialect
