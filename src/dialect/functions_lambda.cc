#include <array>

#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

Expr Apply(const Call& call, const Exprs& parameters) {
  if (call.lambdas.size() != 1 || call.lambdas[0].arity != parameters.size()) call.Mismatch();
  return call.lambdas[0].apply(parameters);
}

Expr OverElements(const Call& call) {
  const Expr array = call.Require({Arg::kArray})[0];
  Exprs parameters{{call.variable, ElementOf(array.type)}};
  if (!call.lambdas.empty() && call.lambdas[0].arity == 2) {
    parameters.push_back({Format("CAST({}i - 1 AS INTEGER)", call.variable), {Type::kInteger}});
  }
  Expr body = Apply(call, parameters);
  if (call.name != "transform") body = Condition(body);
  const Expr lambda = Verbatim(Format("lambda {0}, {0}i: {1}", call.variable, body.sql));
  if (call.name == "filter") return Make(array.type, "list_filter($1, $2)", {array, lambda});
  const Expr results = Make(Type::Array(body.type), "list_transform($1, $2)", {array, lambda});
  if (call.name == "transform") return results;
  const bool all = call.name == "forall";
  return Make(Type::kBoolean, all ? "(NOT $1)" : "$1",
              {CallFunction({"array_contains", {results, BooleanLiteral(!all)}})});
}

Expr OverEntries(const Call& call) {
  const Expr map = call.Require({Arg::kMap})[0];
  const Expr entry{call.variable, Type::Struct(map.type.fields)};
  Exprs sides{FieldAt(entry, 0), FieldAt(entry, 1)};
  const Expr body = Apply(call, sides);
  if (call.name == "map_filter") {
    return Make(map.type, "map_from_entries(list_filter(map_entries($1), lambda $2: $3))",
                {map, entry, Condition(body)});
  }
  sides[call.name == "transform_keys" ? 0 : 1] = body;
  return Make(Type::Map(sides[0].type, sides[1].type),
              "map_from_entries(list_transform(map_entries($1), lambda $2: row($3, $4)))",
              {map, entry, sides[0], sides[1]});
}

Expr ZipWith(const Call& call) {
  const Exprs arrays = call.Require({Arg::kArray, Arg::kArray});
  const Expr pairs = CallFunction({"arrays_zip", arrays});
  const Expr pair{call.variable, ElementOf(pairs.type)};
  const Expr body = Apply(call, {FieldAt(pair, 0), FieldAt(pair, 1)});
  return Make(Type::Array(body.type), "list_transform($1, lambda $2: $3)", {pairs, pair, body});
}

/// DuckDB folds only values of one type, so each element is paired with room for the running result.
Expr Reduce(const Call& call) {
  const Exprs values = call.Require({Arg::kArray, Arg::kAny});
  if (call.lambdas.empty() || call.lambdas.size() > 2 || call.lambdas[0].arity != 2) call.Mismatch();
  const Type& type = values[1].type;
  const std::string& v = call.variable;
  const Expr step =
      call.lambdas[0].apply({{Format("{}[1]", v), type}, {Format("{}e[2]", v), ElementOf(values[0].type)}});
  if (DuckDbType(CommonType(step.type, type)) != DuckDbType(type)) {
    throw Problem(Format("the lambda gives {}, but the start is {}", Spelling(step.type), Spelling(type)),
                  "CAST the start");
  }
  const Expr total = Make(
      type,
      "list_reduce(list_transform($1, lambda _e: row($5, _e)), lambda $3, $3e: row($4, $6), row($2, $6))[1]",
      {values[0], values[1], Verbatim(v), Cast(step, type), Cast(NullLiteral(), type),
       Cast(NullLiteral(), ElementOf(values[0].type))});
  if (call.lambdas.size() == 1) return total;
  if (call.lambdas[1].arity != 1) call.Mismatch();
  const Expr finish = call.lambdas[1].apply({{v, type}});
  return Make(finish.type, "CASE WHEN $1 IS NOT NULL THEN list_transform([$2], lambda $3: $4)[1] END",
              {values[0], total, Verbatim(v), finish});
}

Expr SortArray(const Call& call) {
  if (!call.lambdas.empty())
    Unsupported("array_sort with a comparator", "sort an array of structs whose first field is the key");
  return SortedArray(call.Require({Arg::kArray})[0], "'ASC', 'NULLS LAST'");
}

constexpr auto kLambdaSpecials = std::to_array<Special>({
    {"transform filter exists forall", OverElements},
    {"map_filter transform_keys transform_values", OverEntries},
    {"zip_with", ZipWith},
    {"aggregate reduce", Reduce},
    {"array_sort", SortArray},
});

}  // namespace

FunctionGroup LambdaFunctions() { return {{}, kLambdaSpecials}; }

}  // namespace upriver::dialect
