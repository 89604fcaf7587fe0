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
  std::string_view parameters;
};

constexpr auto kByteFunctions = std::to_array<ByteFunction>({
    {"contains", "yy"},
    {"endswith", "yy"},
    {"left", "yi"},
    {"listagg", "y|y"},
    {"lpad", "yi|y"},
    {"overlay", "yyi|i"},
    {"reverse", "y"},
    {"rpad", "yi|y"},
    {"startswith", "yy"},
    {"string_agg", "y|y"},
    {"substr", "yi|i"},
    {"substring", "yi|i"},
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
  if (function == kByteFunctions.end() || !call.Match(function->parameters)) return std::nullopt;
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
