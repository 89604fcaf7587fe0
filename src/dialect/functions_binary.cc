#include <algorithm>
#include <array>

#include "dialect/engine_functions.h"
#include "dialect/functions.h"

// Spark applies some string functions to the bytes of binary data, and the others to the text that it spells.
// DuckDB has few functions of bytes. So each byte becomes one character, the string function does its work,
// and the characters become bytes again.

namespace upriver::dialect {
namespace {

struct ByteFunction {
  std::string_view name;
  Parameters takes;
};

constexpr auto kByteFunctions = std::to_array<ByteFunction>({
    {"contains", {Arg::kBinary, Arg::kBinary}},
    {"endswith", {Arg::kBinary, Arg::kBinary}},
    {"left", {Arg::kBinary, Arg::kInt}},
    {"listagg", {Arg::kBinary, Optional(Arg::kBinary)}},
    {"lpad", {Arg::kBinary, Arg::kInt, Optional(Arg::kBinary)}},
    {"overlay", {Arg::kBinary, Arg::kBinary, Arg::kInt, Optional(Arg::kInt)}},
    {"reverse", {Arg::kBinary}},
    {"rpad", {Arg::kBinary, Arg::kInt, Optional(Arg::kBinary)}},
    {"startswith", {Arg::kBinary, Arg::kBinary}},
    {"string_agg", {Arg::kBinary, Optional(Arg::kBinary)}},
    {"substr", {Arg::kBinary, Arg::kInt, Optional(Arg::kInt)}},
    {"substring", {Arg::kBinary, Arg::kInt, Optional(Arg::kInt)}},
});

void SpellBytes(Exprs& values) {
  for (Expr& value : values) {
    if (value.kind() != Type::kBinary) continue;
    value = {Format("{}({})", kBytesToCharactersFunction, value.sql), {Type::kString}, value.name};
  }
}

}  // namespace

std::optional<Expr> CallOnBytes(const Call& call) {
  const auto* function = std::ranges::find(kByteFunctions, call.name, &ByteFunction::name);
  if (function == kByteFunctions.end() || !call.Match(function->takes)) return std::nullopt;
  Call on_characters = call;
  SpellBytes(on_characters.arguments);
  SpellBytes(on_characters.order);
  if (call.name.ends_with("pad") && call.size() == 2)
    on_characters.arguments.push_back({"chr(0)", {Type::kString}});
  Expr result = CallFunction(on_characters);
  if (result.kind() != Type::kString) return result;
  return Expr{Format("{}({})", kCharactersToBytesFunction, result.sql), {Type::kBinary}};
}

}  // namespace upriver::dialect
