#include <array>

#include "dialect/engine_functions.h"
#include "dialect/functions.h"
#include "dialect/spark_variant.h"

namespace upriver::dialect {
namespace {

Expr ParseJson(const Call& call) {
  if (call.size() != 1 || (call[0].kind() != Type::kString && call[0].kind() != Type::kVoid)) call.Mismatch();
  return Make(Type::kVariant, Format("{}($1, $2)", kParseJsonFunction),
              {Cast(call[0], Type::kString), BooleanLiteral(call.name == "parse_json")});
}

Expr VariantGet(const Call& call) {
  const Exprs values = call.Require({Arg::kVariant, Arg::kString, Optional(Arg::kString)});
  // A literal path is checked now, so that the error points at it.
  if (values[1].literal) [[maybe_unused]]
    const VariantPath checked(*values[1].literal);
  Expr found = Make(Type::kVariant, Format("{}($1, $2)", kVariantAtPathFunction), {values[0], values[1]});
  if (values.size() == 2) return found;
  return Cast(found, ParseTypeText(ConstantText(values[2], "a type")), &call.zone,
              call.name == "variant_get" ? OnFailure::kRaise : OnFailure::kNull);
}

constexpr auto kVariantSpecials = std::to_array<Special>({
    {"parse_json try_parse_json", ParseJson},
    {"variant_get try_variant_get", VariantGet},
    {"is_variant_null",
     [](const Call& call) {
       return Make(Type::kBoolean, Format("coalesce({}($1) = 'null', false)", kVariantShapeFunction),
                   call.Require({Arg::kVariant}));
     }},
    {"schema_of_variant",
     [](const Call& call) {
       return Make(Type::kString, Format("{}($1)", kVariantSchemaFunction), call.Require({Arg::kVariant}));
     }},
    {"to_variant_object",
     [](const Call& call) {
       if (call.size() != 1 || !call[0].type.is_nested()) call.Mismatch();
       return ToVariant(call[0], true);
     }},
});

}  // namespace

FunctionGroup VariantFunctions() { return {{}, kVariantSpecials}; }

}  // namespace upriver::dialect
