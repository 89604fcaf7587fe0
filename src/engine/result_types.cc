#include "engine/result_types.h"

#include <arrow/type.h>

#include "base/text.h"
#include "dialect/expression.h"
#include "engine/vectors.h"
#include "protocol/arrow_types.h"

namespace upriver {
namespace {

void RecogniseVariants(Type& type) {
  if (type == VariantInDuckDb()) type = {Type::kVariant};
  for (Field& field : type.fields) RecogniseVariants(field.type);
}

bool HasInteger(const Type& type) {
  return type.kind == Type::kInteger ||
         AnyField(type, [](const Field& field) { return field.type.kind == Type::kInteger; });
}

void CopyVoids(const Type& from, Type& to) {
  if (from.kind == Type::kVoid) to = from;
  for (std::size_t i = 0; i < std::min(from.fields.size(), to.fields.size()); ++i)
    CopyVoids(from.fields[i].type, to.fields[i].type);
}

}  // namespace

std::vector<std::optional<Type>> DeltaTypesOf(Execution& execution) {
  std::vector<std::optional<Type>> types;
  bool has_integer = false;
  for (const auto& field : execution.schema()->fields()) {
    try {
      Type type = FromArrow(*field).type;
      RecogniseVariants(type);
      has_integer |= HasInteger(type);
      types.emplace_back(std::move(type));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      types.emplace_back();
    }
  }
  // DuckDB calls a void an integer in a result, though not in a subquery. Asking costs another query.
  const std::string& query = execution.query();
  const bool may_make_void = query.find("NULL") != std::string::npos || query.find("[]") != std::string::npos;
  if (!has_integer || !(may_make_void || execution.scans_void())) return types;
  bool exact = true;
  const Type row = dialect::ParseDuckDbType(
      execution.TextOf(Format("SELECT typeof(upriver_row) FROM (SELECT 1) LEFT JOIN (FROM ({}) LIMIT 0) AS "
                              "upriver_row ON true",
                              query)),
      exact);
  for (std::size_t i = 0; i < std::min(types.size(), row.fields.size()); ++i) {
    if (types[i]) CopyVoids(row.fields[i].type, *types[i]);
  }
  return types;
}

}  // namespace upriver
