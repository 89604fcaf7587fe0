#include "edit/merge_bounds.h"

#include <arrow/array/array_base.h>

#include <algorithm>

#include "base/text.h"
#include "base/value_text.h"

namespace upriver {
namespace {

int DepthChange(const Token& token) {
  if (token.Is("(") || token.Is("[")) return 1;
  return token.Is(")") || token.Is("]") ? -1 : 0;
}

/// What is inside, if one pair of parentheses holds the whole condition.
std::optional<std::string_view> InsideParentheses(std::string_view condition,
                                                  const std::vector<Token>& tokens) {
  if (tokens.size() <= 3 || !tokens[0].Is("(")) return std::nullopt;
  const std::size_t last = tokens.size() - 2;  // The very last token only marks the end.
  int depth = 0;
  for (std::size_t i = 0; i < last; ++i) {
    depth += DepthChange(tokens[i]);
    if (depth == 0) return std::nullopt;
  }
  return condition.substr(tokens[0].end, tokens[last].begin - tokens[0].end);
}

/// The parts of a condition that must all hold. It is cut at each AND that is outside parentheses and is not
/// part of a BETWEEN. In any doubt it is left whole, which is always safe.
std::vector<std::string_view> Conjuncts(std::string_view condition) {
  const std::vector<Token> tokens = Tokenize(condition);
  std::vector<std::string_view> parts;
  std::size_t begin = 0;
  int depth = 0;
  bool is_in_between = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (i > 0 && tokens[i - 1].Is(".")) continue;
    // Either word may also be a column's name, so the text is left whole.
    if (token.Is("case") || token.Is("end")) return {condition};
    depth += DepthChange(token);
    if (depth > 0) continue;
    if (token.Is("or")) return {condition};
    if (token.Is("between")) is_in_between = true;
    if (!token.Is("and")) continue;
    if (is_in_between) {
      is_in_between = false;
      continue;
    }
    parts.push_back(condition.substr(begin, token.begin - begin));
    begin = token.end;
  }
  parts.push_back(condition.substr(begin));
  const auto inside = parts.size() == 1 ? InsideParentheses(condition, tokens) : std::nullopt;
  return inside ? Conjuncts(*inside) : parts;
}

/// For `t.a = s.b`, in either order, the names of the target's column and the source's.
std::optional<std::pair<std::string, std::string>> EquatedColumns(std::string_view conjunct,
                                                                  const std::string& target,
                                                                  const std::string& source) {
  const std::vector<Token> t = Tokenize(conjunct);
  if (t.size() != 8 || !t[1].Is(".") || !t[5].Is(".") || !(t[3].Is("=") || t[3].Is("==")))
    return std::nullopt;
  const auto names = [&](int i, const std::string& alias) {
    return t[i].is_name() && EqualsIgnoreCase(t[i].text, alias);
  };
  if (names(0, target) && names(4, source)) return std::pair(t[2].text, t[6].text);
  if (names(4, target) && names(0, source)) return std::pair(t[6].text, t[2].text);
  return std::nullopt;
}

Predicate KeyRange(const Queries& queries, const Field& column, const Field& key, const std::string& source) {
  const Type& type = column.type;
  const bool is_comparable =
      (type.is_integer() && key.type.is_integer()) ||
      (SameShape(type, key.type) && type.kind >= Type::kDecimal && type.kind < Type::kVariant &&
       type.kind != Type::kBinary && !column.metadata.contains(kCharVarcharKey));
  if (!is_comparable) return {};
  const Batch range =
      Collect(queries.Run(Format("SELECT min({0}), max({0}) FROM {1}", QuoteIdentifier(key.name), source)));
  if (range->column(0)->IsNull(0)) return Predicate::Or({});
  std::vector<Predicate> ends;
  for (const int end : {0, 1}) {
    if (const auto value = ParseValue(ValueText(*range->column(end), 0, Zone()), type)) {
      ends.push_back(
          {end == 0 ? Predicate::kGreaterOrEqual : Predicate::kLessOrEqual, {}, {column.name}, *value});
    }
  }
  return Predicate::And(std::move(ends));
}

}  // namespace

Predicate MatchableRows(const Target& target, const MergeSpec& spec, const std::string& source,
                        const Type& source_type) {
  const Type& schema = target.state->definition().schema();
  const Queries& queries = target.queries;
  std::vector<Predicate> bounds;
  for (const std::string_view conjunct : Conjuncts(spec.on.text)) {
    if (const auto names = EquatedColumns(conjunct, target.alias, spec.source_alias)) {
      const Field* column = schema.Find(names->first);
      const Field* key = source_type.Find(names->second);
      if (column != nullptr && key != nullptr) bounds.push_back(KeyRange(queries, *column, *key, source));
      continue;
    }
    try {
      const auto is_targets = [&](const auto& name) {
        return name.size() > 1 && EqualsIgnoreCase(name[0], target.alias);
      };
      if (!std::ranges::all_of(ColumnReferences(conjunct), is_targets)) continue;
      const std::string condition = TranslateExpression(conjunct, {{schema, {target.alias}, "t"}},
                                                        queries.translate_options(), Type{Type::kBoolean});
      bounds.push_back(queries.FilterOf(schema, condition));
    } catch (const Error& error) {
      // It needs the statement's parameters, and so bounds nothing here.
      if (error.code() == ErrorCode::kCancelled) throw;
    }
  }
  return Predicate::And(std::move(bounds));
}

}  // namespace upriver
