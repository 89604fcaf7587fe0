#include "engine/conditions.h"

namespace upriver {

std::string ConditionSql(const std::string& where, const Type& schema, const Queries& queries) {
  return TranslateExpression(where, {{schema, {kConditionAlias}, kConditionAlias}},
                             queries.translate_options(), Type{Type::kBoolean});
}

Predicate PredicateOf(const std::string& where, const Type& schema, const Queries& queries) {
  return where.empty() ? Predicate()
                       : queries.FilterOf(schema, ConditionSql(where, schema, queries), kConditionAlias);
}

void RequireExactCondition(const std::string& where, const Type& schema, const Queries& queries) {
  if (where.empty()) return;
  TranslateOptions options = queries.translate_options();
  options.on_collation = RefuseCollation;
  TranslateExpression(where, {{schema, {kConditionAlias}, kConditionAlias}}, options, Type{Type::kBoolean});
  PredicateOf(where, schema, queries);
}

}  // namespace upriver
