#include <array>

#include "dialect/engine_functions.h"
#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

void RequireHashable(const Type& type, const Call& call) {
  if (type.kind != Type::kVoid && !IsPlainValue(type) && type.kind != Type::kArray && !IsStruct(type)) {
    throw Problem(Format("{} does not take a value of type {}", call.name, Spelling(type)),
                  type.kind == Type::kMap ? "hash array_sort(map_entries(m))" : "cast it to a string first");
  }
  for (const Field& field : type.fields) RequireHashable(field.type, call);
}

/// Spark holds an interval as a number of months, or of microseconds.
Expr IntervalAsNumber(const Expr& interval) {
  if (UnitOf(interval.type) == IntervalUnit::kMonths)
    return Make(Type::kInteger, "(year($1) * 12 + month($1))", {interval});
  return Make(
      Type::kLong,
      "CASE WHEN year($1) <> 0 OR month($1) <> 0 THEN error('an interval of both months and days has no "
      "hash') ELSE epoch_us($1) END",
      {interval});
}

Expr HashValues(const Call& call) {
  Exprs values = call.Require({OneOrMore(Arg::kAny)});
  for (Expr& value : values) {
    if (IsInterval(value.type)) value = IntervalAsNumber(value);
    RequireHashable(value.type, call);
  }
  const bool is_murmur = call.name == "hash";
  return Make(is_murmur ? Type::kInteger : Type::kLong,
              Format("{}($*)", is_murmur ? kMurmur3Function : kXxHash64Function), PackedWithSchema(values));
}

constexpr auto kHashOverloads = std::to_array<Overload>({
    {.names = "md5", .takes = {Arg::kBytes}, .gives = Gives::kString, .sql = "md5($1)"},
    {.names = "sha sha1", .takes = {Arg::kBytes}, .gives = Gives::kString, .sql = "sha1($1)"},
});

constexpr auto kHashSpecials = std::to_array<Special>({
    {"hash xxhash64", HashValues},
    {"crc32",
     [](const Call& call) {
       return Make(Type::kLong, Format("{}($1)", kCrc32Function), call.Require({Arg::kBytes}));
     }},
    {"sha2",
     [](const Call& call) {
       return Make(Type::kString, Format("lower(hex({}($1, $2)))", kSha2Function),
                   call.Require({Arg::kBytes, Arg::kInt}));
     }},
});

}  // namespace

FunctionGroup HashFunctions() { return {kHashOverloads, kHashSpecials}; }

}  // namespace upriver::dialect
