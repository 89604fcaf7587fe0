#include "engine/conditions.h"

#include "dialect/expression.h"

namespace upriver {
namespace {

std::string TranslateCondition(const std::string& where, const Type& schema,
                               const TranslateOptions& options) {
  return TranslateExpression(where, {{schema, {kConditionAlias}, kConditionAlias}}, options,
                             Type{Type::kBoolean});
}

}  // namespace

std::string ConditionSql(const std::string& where, const Type& schema, const Queries& queries) {
  return TranslateCondition(where, schema, queries.translate_options());
}

Predicate PredicateOf(const std::string& where, const Type& schema, const Queries& queries) {
  return where.empty() ? Predicate()
                       : queries.FilterOf(schema, ConditionSql(where, schema, queries), kConditionAlias);
}

void RequireExactCondition(const std::string& where, const Type& schema, const Queries& queries) {
  if (where.empty()) return;
  TranslateOptions options = queries.translate_options();
  options.on_collation = RefuseCollation;
  TranslateCondition(where, schema, options);
  PredicateOf(where, schema, queries);
}

bool IsRepeatable(const std::string& where, const Type& schema, const Queries& queries) {
  const std::string sql = ConditionSql(where, schema, queries);
  TranslateOptions long_ago = queries.translate_options();
  long_ago.now = {};
  return !dialect::IsRandom({.sql = sql}) && sql == TranslateCondition(where, schema, long_ago);
}

}  // namespace upriver
