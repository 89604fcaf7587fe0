#include <algorithm>
#include <utility>

#include "dialect/binder.h"

namespace upriver::dialect {
namespace {

/// The position that a key such as the 2 of `ORDER BY 2` names.
std::optional<std::size_t> Ordinal(const Node& key, const Exprs& outputs) {
  if (key.kind != Node::kLiteral || key.value.kind() != Type::kInteger) return std::nullopt;
  const std::int64_t position = ConstantInteger(key.value, "a position");
  if (position < 1 || position > std::ssize(outputs)) {
    throw Problem(Format("there is no column {} in a select list of {}", position, outputs.size()));
  }
  return position;
}

Scope AliasScope(const Exprs& outputs, const Scope& input) {
  return {Qualify(outputs), &input, nullptr, true};
}

}  // namespace

std::string SelectList(const Exprs& values, bool distinct) {
  Names items;
  for (const Expr& value : values)
    items.push_back(Format("{} AS {}", value.sql, QuoteIdentifier(value.name.empty() ? "''" : value.name)));
  return Format("SELECT {}{}", distinct ? "DISTINCT " : "", Join(items));
}

void Rename(Exprs& columns, const Names& names) {
  if (!names.empty() && names.size() != columns.size()) {
    throw Problem(
        Format("{} given for {}", Plural(std::ssize(names), "name"), Plural(std::ssize(columns), "column")));
  }
  for (std::size_t i = 0; i < names.size(); ++i) columns[i].name = names[i];
}

Rows Binder::BindQuery(const Query& query, const Scope* outer) {
  return Locate(cursor_, *query.token, [&] {
    const std::size_t visible = named_queries_.size();
    ++query_depth_;
    const std::string with = BindWith(query, outer);
    Rows rows = query.operands.empty() ? BindSelect(query, outer) : BindSetOperation(query, outer);
    --query_depth_;
    named_queries_.resize(visible);
    rows.sql.insert(0, with);
    return rows;
  });
}

std::string Binder::BindWith(const Query& query, const Scope* outer) {
  Names definitions;
  for (const Relation& named : query.with) {
    const Query& body = *named.query;
    const bool recursive = query.recursive && body.operands.size() == 2 &&
                           body.set_operator.starts_with("UNION") && body.with.empty();
    Rows rows = BindQuery(recursive ? body.operands[0] : body, outer);
    Locate(cursor_, *named.token, [&] { Rename(rows.columns, named.column_aliases); });
    const std::string alias = NewAlias();
    named_queries_.push_back({named.alias, {"FROM " + alias, rows.columns}});
    if (recursive) {
      const Rows step = BindQuery(body.operands[1], outer);
      const auto fits = [](const Expr& a, const Expr& b) {
        return DuckDbType(CommonType(a.type, b.type)) == DuckDbType(a.type);
      };
      if (!std::ranges::equal(rows.columns, step.columns, fits)) {
        cursor_.Fail(*body.token, "both parts of a recursive query must have the same types");
      }
      rows.sql = Format("({}) {} ({})", rows.sql, body.set_operator, Convert(step, rows.columns));
    }
    definitions.push_back(Format("{} AS ({})", alias, rows.sql));
    named_queries_.back().definition = definitions.back();
  }
  return definitions.empty() ? ""
                             : Format("WITH {}{} ", query.recursive ? "RECURSIVE " : "", Join(definitions));
}

Rows Binder::BindSetOperation(const Query& query, const Scope* outer) {
  std::vector<Rows> operands;
  for (const Query& operand : query.operands) operands.push_back(BindQuery(operand, outer));
  Exprs columns = operands[0].columns;
  for (const Rows& operand : operands) {
    if (operand.columns.size() != columns.size()) {
      throw Problem(Format("the sides of {} have {} and {} columns", query.set_operator, columns.size(),
                           operand.columns.size()));
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i].type = CommonType(columns[i].type, operand.columns[i].type);
      InheritCollation(columns[i], {operand.columns[i]});
    }
  }
  if (query.set_operator != "UNION ALL") WarnOfKeys(columns);
  Names texts;
  for (const Rows& operand : operands) texts.push_back(Format("({})", Convert(operand, columns)));
  return {Join(texts, Format(" {} ", query.set_operator)), columns};
}

Rows Binder::BindSelect(const Query& query, const Scope* outer) {
  const Source from = query.from ? BindRelation(*query.from, outer) : Source{};
  const Scope input{from.columns, outer, &query};
  const Exprs outputs = BindSelectList(query, input);
  if (query.distinct || query.group_by_all) WarnOfKeys(outputs);
  std::string sql = SelectList(outputs, query.distinct);
  if (query.from) sql += " FROM " + from.sql;
  if (query.where) sql += " WHERE " + BindCondition(*query.where, input).sql;

  // GROUP BY and QUALIFY prefer the table's columns to aliases, HAVING the keys, and ORDER BY the aliases.
  const Scope aliases{Qualify(outputs), outer};
  const Scope input_first{from.columns, &aliases, &query};
  Exprs keys;
  Names groups;
  for (const Grouping& grouping : query.group_by)
    groups.push_back(BindGrouping(grouping, input_first, outputs, keys));
  if (query.group_by_all) groups.emplace_back("ALL");
  if (!groups.empty()) sql += " GROUP BY " + Join(groups);
  if (query.having) {
    Exprs visible = outputs;
    std::erase_if(visible, [&](const Expr& output) {
      return std::ranges::any_of(keys,
                                 [&](const Expr& key) { return EqualsIgnoreCase(key.name, output.name); });
    });
    sql += " HAVING " + BindCondition(*query.having, AliasScope(visible, input_first)).sql;
  }
  if (query.qualify) sql += " QUALIFY " + BindCondition(*query.qualify, input_first).sql;
  sql += BindOrder(query, AliasScope(outputs, input_first), outputs);
  return {sql + BindLimit(query), outputs};
}

Exprs Binder::BindSelectList(const Query& query, const Scope& input) {
  Exprs outputs;
  Scope earlier{{}, input.outer};
  const Scope scope{input.columns, &earlier, &query};
  bool generates = false;
  for (const Node& item : query.select) {
    const Node& value = item.kind == Node::kAlias ? item.children[0] : item;
    Exprs values;
    if (value.kind == Node::kCall && IsGenerator(value.text)) {
      if (std::exchange(generates, true))
        cursor_.Fail(*value.token, "a select list takes only one generator",
                     "use LATERAL VIEW for the others");
      values = BindGenerator(value, item.names, scope);
    } else {
      values = item.kind == Node::kStar ? BindStar(item, scope) : Exprs{Bind(item, scope)};
      if (item.kind == Node::kAlias) earlier.columns.push_back({values[0]});
    }
    outputs.insert(outputs.end(), values.begin(), values.end());
  }
  if (outputs.empty()) Unsupported("a select list without columns");
  return outputs;
}

Exprs Binder::BindGenerator(const Node& call, const Names& aliases, const Scope& scope) {
  return Locate(cursor_, *call.token, [&] {
    if (!IsGenerator(call.text)) throw Problem("expected explode, posexplode, inline, stack or json_tuple");
    Exprs columns = Generate(BindArguments(call, scope));
    Rename(columns, aliases);
    return columns;
  });
}

std::string Binder::BindGrouping(const Grouping& grouping, const Scope& scope, const Exprs& outputs,
                                 Exprs& keys) {
  if (!grouping.key) {
    Names parts;
    for (const Grouping& part : grouping.parts) parts.push_back(BindGrouping(part, scope, outputs, keys));
    return Format("{}({})", grouping.keyword, Join(parts));
  }
  const Node& node = *grouping.key;
  if (const auto position = Locate(cursor_, *node.token, [&] { return Ordinal(node, outputs); })) {
    WarnOfKeys({outputs[*position - 1]});
    return std::to_string(*position);
  }
  keys.push_back(Bind(node, scope));
  WarnOfKeys({keys.back()});
  // DuckDB would take a bare number for a position.
  return keys.back().literal ? Format("coalesce({})", keys.back().sql) : keys.back().sql;
}

/// A key that is one of the outputs is written as its position, so that DuckDB does not compute it a second
/// time.
std::string Binder::BindOrder(const Query& query, const Scope& scope, const Exprs& outputs) {
  Names keys;
  const auto add_output = [&](std::size_t position, const Node& sort) {
    const Expr& output = outputs[position - 1];
    WarnOfCollations({output}, options_);
    const bool is_computed_once = IsRandom(output) || output.sql.find("unnest(") != std::string::npos;
    std::string key = std::to_string(position);
    if (HasVariant(output.type) || (output.type.is_nested() && !is_computed_once)) key = SortKey(output).sql;
    keys.push_back(Format("{} {}", key, sort.text));
  };
  for (const Node& sort : query.order_by) {
    const Node& node = sort.children[0];
    const bool column = node.kind == Node::kColumn;
    if (column && node.token->Is("ALL") && query.order_by.size() == 1 && !scope.Find(node.names)) {
      for (std::size_t position = 1; position <= outputs.size(); ++position) add_output(position, sort);
      break;
    }
    auto position = Locate(cursor_, *node.token, [&] { return Ordinal(node, outputs); });
    if (!position) {
      // A name may stand for a random output here, as it is then sorted by position.
      const auto named =
          column ? Locate(cursor_, *node.token, [&] { return scope.Find(node.names); }) : std::nullopt;
      const Expr key = named ? *named : Bind(node, scope);
      if (key.literal || key.kind() == Type::kVoid) continue;
      const auto output = std::ranges::find(outputs, key.sql, &Expr::sql);
      if (output == outputs.end() || (!named && IsRandom(key))) {
        WarnOfCollations({key}, options_);
        if (query.distinct) Bind(node, {Qualify(outputs)});
        keys.push_back(Format("{} {}", SortKey(key).sql, sort.text));
        continue;
      }
      position = output - outputs.begin() + 1;
    }
    add_output(*position, sort);
  }
  return keys.empty() ? "" : " ORDER BY " + Join(keys);
}

std::string Binder::BindLimit(const Query& query) {
  const auto clause = [&](const char* keyword, const std::optional<Node>& count) {
    if (!count) return std::string();
    const Expr value = Bind(*count, {});
    if (!value.type.is_integer()) {
      cursor_.Fail(*count->token, Format("{} takes a whole number", keyword),
                   "a string, such as a --param, needs CAST(... AS INT)");
    }
    return Format(" {} {}", keyword, value.sql);
  };
  return clause("LIMIT", query.limit) + clause("OFFSET", query.offset);
}

}  // namespace upriver::dialect
