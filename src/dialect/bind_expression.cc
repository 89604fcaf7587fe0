#include <algorithm>
#include <array>

#include "dialect/binder.h"

namespace upriver::dialect {
namespace {

/// Aliases that each use the one before twice would otherwise fill the memory.
constexpr std::size_t kMaxExpressionBytes = std::size_t{16} << 20;

constexpr std::array kTestsOfEquality = {
    "array_contains", "array_distinct", "array_except", "array_intersect", "array_position", "array_remove",
    "array_union",    "arrays_overlap", "collect_set",  "equal_null",      "mode",           "nullif"};

bool HasOwnName(const Node& node) {
  return node.kind == Node::kColumn || node.kind == Node::kAlias || node.kind == Node::kField ||
         node.kind == Node::kStar || (node.kind == Node::kPath && !node.names.empty());
}

}  // namespace

Expr Binder::Bind(const Node& node, const Scope& scope) {
  return Locate(cursor_, *node.token, [&] {
    Expr value = BindNode(node, scope);
    if (value.sql.size() > kMaxExpressionBytes)
      throw Problem("this expression is too large", "split it up with subqueries");
    return value;
  });
}

Expr Binder::BindNode(const Node& node, const Scope& scope) {
  switch (node.kind) {
    case Node::kLiteral:
      return node.value;
    case Node::kColumn:
      return BindColumn(node, scope);
    case Node::kParameter:
      return BindParameter(node.text);
    case Node::kInterval:
      return BindInterval(node, scope);
    case Node::kCall:
      return BindCall(node, scope);
    case Node::kCase:
      return BindCase(node, scope);
    case Node::kCast:
      return BindCast(node, scope);
    case Node::kSubquery:
      return BindSubquery(node, scope);
    case Node::kField:
      return Member(Bind(node.children[0], scope), node.text);
    case Node::kPath:
      return BindPath(node, scope);
    case Node::kOperator: {
      Exprs operands;
      for (const Node& child : node.children) operands.push_back(Bind(child, scope));
      // Indexing compares only a map's keys.
      const bool compares =
          node.text == "[]" ? operands[0].kind() == Type::kMap : !node.text.starts_with("IS ");
      if (compares) WarnOfCollations(operands, options_);
      if (compares && node.text != "[]" && operands[0].type.is_nested()) WarnOfVariants({operands[0]});
      return ApplyOperator(node.text, operands, options_.zone);
    }
    case Node::kAlias:
    case Node::kSort: {
      if (node.names.size() > 1) throw Problem("only explode and its relatives take several aliases");
      Expr value = Bind(node.children[0], scope);
      if (node.kind == Node::kSort) WarnOfCollations({value}, options_);
      value.name = node.kind == Node::kSort ? node.text : node.names[0];
      return value;
    }
    default:
      throw Problem(node.kind == Node::kStar
                        ? "* cannot stand here"
                        : "a lambda must be the argument of a function such as transform");
  }
}

Exprs Binder::BindAll(const Nodes& nodes, const Scope& scope) {
  Exprs values;
  for (const Node& node : nodes) {
    for (Expr& value : node.kind == Node::kStar ? BindStar(node, scope) : Exprs{Bind(node, scope)})
      values.push_back(std::move(value));
  }
  return values;
}

Exprs Binder::BindStar(const Node& star, const Scope& scope) {
  return Locate(cursor_, *star.token, [&] {
    Exprs values = scope.Expand(star.names);
    const Scope own{Qualify(values), &scope};
    for (const Expr& dropped : BindAll(star.children, own)) {
      if (std::erase_if(values, [&](const Expr& value) { return value.sql == dropped.sql; }) == 0) {
        Unsupported(Format("EXCEPT of {}, which is not one of the columns,", dropped.name));
      }
    }
    return values;
  });
}

Expr Binder::BindCondition(const Node& node, const Scope& scope) {
  return Locate(cursor_, *node.token, [&] { return Condition(Bind(node, scope)); });
}

Expr Binder::BindColumn(const Node& node, const Scope& scope) {
  if (auto value = scope.Find(node.names)) {
    if (IsRandom(*value))
      Unsupported(Format("reusing the random value {}", value->name), "select it in a subquery first");
    return *value;
  }
  const std::string word = Lower(Join(node.names, "."));
  if (word != "current_date" && word != "current_timestamp" && word != "localtimestamp")
    scope.Missing(node.names);
  return CallFunction({word, {}, options_.zone, options_.now});
}

Expr Binder::BindPath(const Node& node, const Scope& scope) {
  const Expr variant = Bind(node.children[0], scope);
  if (variant.kind() != Type::kVariant) {
    throw Problem(Format("a path after a colon needs a variant, but {} is of type {}", variant.name,
                         Spelling(variant.type)),
                  variant.kind() == Type::kString ? "for JSON text, write parse_json(text):path" : "");
  }
  Expr value = CallFunction({"variant_get", {variant, StringLiteral(node.text)}, options_.zone});
  if (!node.names.empty()) value.name = node.names[0];
  return value;
}

Expr Binder::BindParameter(const std::string& name) {
  const auto found = options_.parameters.find(name);
  if (found == options_.parameters.end()) throw Problem(Format("the parameter :{} has no value", name));
  const std::string& text = found->second;
  bool exact = true;
  const Type type = ParseDuckDbType(options_.describe("SELECT " + text).at(0).type, exact);
  Expr value{Format("CAST({} AS {})", text, DuckDbType(type)), type, name};
  // A string or an integer may stand wherever only a literal can, as in VERSION AS OF.
  const std::string_view inner =
      text.starts_with("CAST(") ? std::string_view(text).substr(5, text.rfind(" AS ") - 5) : text;
  if (type.kind == Type::kString && inner.starts_with('\'')) {
    value.literal.emplace();
    for (std::size_t i = 1; i + 1 < inner.size(); i += inner[i] == '\'' ? 2 : 1) *value.literal += inner[i];
  } else if (const auto number = ParseInt(Join(Split(inner, '\''), "")); number && type.is_integer()) {
    value.literal = std::to_string(*number);
  }
  return value;
}

Expr Binder::BindInterval(const Node& node, const Scope& scope) {
  std::vector<std::string> words;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const Node& child = node.children[i];
    const bool is_negated = child.kind == Node::kOperator;
    const Expr amount = Bind(is_negated ? child.children[0] : child, scope);
    if (!amount.literal) {
      throw Problem("a parameter in an interval must be a string or a whole number",
                    Format("multiply instead, as in :{} * INTERVAL 1 DAY", amount.name));
    }
    const std::string text = (is_negated ? "-" : "") + *amount.literal;
    if (!node.text.empty()) return IntervalLiteral(text, node.names[0], node.text);
    if (node.names.empty()) {
      words = Split(Lower(text), ' ');
      std::erase_if(words, [](const std::string& word) { return word.empty() || word == "interval"; });
    } else {
      words.insert(words.end(), {text, node.names[i]});
    }
  }
  return IntervalLiteral(words);
}

Expr Binder::BindCase(const Node& node, const Scope& scope) {
  const bool simple = !node.text.empty();
  Exprs results;
  const auto choose = [&](const Expr& subject) {
    Exprs conditions;
    std::size_t next = simple ? 1 : 0;
    for (; next + 1 < node.children.size(); next += 2) {
      const Node& when = node.children[next];
      conditions.push_back(simple ? Equate(subject, Bind(when, scope)) : BindCondition(when, scope));
      results.push_back(Bind(node.children[next + 1], scope));
    }
    if (next < node.children.size()) results.push_back(Bind(node.children[next], scope));
    results = Unify(std::move(results), options_.zone);
    Expr result{"CASE", results[0].type, "CASE"};
    for (std::size_t i = 0; i < conditions.size(); ++i) {
      result.sql += Format(" WHEN {} THEN {}", conditions[i].sql, results[i].sql);
      result.name += Format(" WHEN {} THEN {}", conditions[i].name, results[i].name);
    }
    if (results.size() > conditions.size()) {
      result.sql += " ELSE " + results.back().sql;
      result.name += " ELSE " + results.back().name;
    }
    return Expr{result.sql + " END", result.type, result.name + " END"};
  };
  Expr chosen = simple ? Let(Bind(node.children[0], scope), choose) : choose({});
  InheritCollation(chosen, results);
  return chosen;
}

Expr Binder::Equate(const Expr& left, const Expr& right) {
  WarnOfCollations({left, right}, options_);
  return ApplyOperator("=", {left, right}, options_.zone);
}

void Binder::WarnOfKeys(const Exprs& keys) const {
  WarnOfCollations(keys, options_);
  WarnOfVariants(keys);
}

void Binder::WarnOfVariants(const Exprs& keys) const {
  for (const Expr& key : keys) {
    if (!HasVariant(key.type) || !options_.warn) continue;
    options_.warn(
        Format("{} holds a variant, which is compared by its bytes, so equal values may count as "
               "different; cast it first, or use to_json",
               key.name));
  }
}

Expr Binder::BindCast(const Node& node, const Scope& scope) {
  const Expr value = Bind(node.children[0], scope);
  const Type& to = node.value.type;
  if (node.text == "LITERAL") {
    auto time = TimeLiteral(value.name, to.kind, options_.zone);
    if (!time)
      throw Problem(Format("'{}' is not a {}", value.name, TypeName(to)),
                    "write it as 2026-08-01 or 2026-08-01 10:00:00");
    return *time;
  }
  Expr result = Cast(value, to, &options_.zone, node.text == "CAST" ? OnFailure::kRaise : OnFailure::kNull);
  result.literal.reset();
  if (node.children[0].kind != Node::kColumn && node.children[0].kind != Node::kPath)
    result.name = Format("{}({} AS {})", node.text, value.name, Upper(TypeName(to)));
  return result;
}

Expr Binder::BindSubquery(const Node& node, const Scope& scope) {
  if (!options_.resolve) Unsupported("a subquery in this expression");
  const Rows rows = BindQuery(*node.query, &scope);
  if (node.text == "EXISTS") return {Format("(EXISTS ({}))", rows.sql), {Type::kBoolean}, "exists()"};
  Exprs left(1);
  if (node.text == "IN") {
    const Node& value = node.children[0];
    left = BindAll(value.kind == Node::kCall && value.text == "struct" && rows.columns.size() > 1
                       ? value.children
                       : node.children,
                   scope);
  }
  if (rows.columns.size() != left.size()) {
    throw Problem(Format("this subquery must give {}, not {}", Plural(std::ssize(left), "column"),
                         rows.columns.size()));
  }
  if (node.text.empty()) {
    Expr value{Format("({})", rows.sql), rows.columns[0].type, "scalarsubquery()"};
    InheritCollation(value, rows.columns);
    return value;
  }
  WarnOfKeys(left);
  WarnOfCollations(rows.columns, options_);
  for (std::size_t i = 0; i < left.size(); ++i) left[i] = Unify({left[i], rows.columns[i]}, options_.zone)[0];
  const std::string name = Format("({} IN (listquery()))", JoinNames(left));
  if (left.size() == 1)
    return {Format("({} IN ({}))", left[0].sql, Convert(rows, left)), {Type::kBoolean}, name};
  // DuckDB compares rows as if NULL were a value. In Spark the answer is true if some row equals the left
  // side, NULL if some row might, and otherwise false.
  const Source right = Enclose({Convert(rows, left), left});
  Names tests;
  for (std::size_t i = 0; i < left.size(); ++i)
    tests.push_back(Format("{} = {}", left[i].sql, right.columns[i].value.sql));
  return {Format("CASE WHEN EXISTS (FROM {0} WHERE {1}) THEN true WHEN NOT EXISTS (FROM {0} WHERE ({1}) IS "
                 "NULL) THEN false END",
                 right.sql, Join(tests, " AND ")),
          {Type::kBoolean},
          name};
}

Call Binder::BindArguments(const Node& node, const Scope& scope) {
  Call call{.name = node.text,
            .zone = options_.zone,
            .now = options_.now,
            .variable = Format("_l{}", lambda_depth_),
            .distinct = node.distinct,
            .ignore_nulls = node.ignore_nulls};
  for (const Node& child : node.children) {
    if (child.kind == Node::kLambda) {
      call.lambdas.push_back(
          {child.names.size(), [this, &child, &scope, inputs = call.arguments](Exprs parameters) {
             for (Expr& parameter : parameters) InheritCollation(parameter, inputs);
             Rename(parameters, child.names);
             ++lambda_depth_;
             Expr body = Bind(child.children[0], {Qualify(parameters), &scope});
             --lambda_depth_;
             return body;
           }});
    } else if (child.kind == Node::kSort) {
      call.order.push_back(Bind(child, scope));
    } else if (child.kind != Node::kStar) {
      call.arguments.push_back(Bind(child, scope));
      if (node.text == "struct" && !HasOwnName(child))
        call.arguments.back().name = Format("col{}", call.size());
    } else if (node.text == "count" && !node.distinct && child.names.empty()) {
      call.arguments.push_back(IntegerLiteral(1));
    } else {
      for (Expr& value : BindStar(child, scope)) call.arguments.push_back(std::move(value));
    }
  }
  if (node.filter) call.filter = BindCondition(*node.filter, scope).sql;
  return call;
}

Expr Binder::BindCall(const Node& node, const Scope& scope) {
  const bool aggregate = IsAggregate(node.text);
  if (aggregate && query_depth_ == 0) {
    throw Problem(Format("{} takes many rows, but this expression sees one at a time", node.text));
  }
  if (node.text == "current_database" || node.text == "current_schema" || node.text == "current_catalog") {
    const std::string& name = node.text == "current_catalog" ? options_.catalog : options_.database;
    if (!name.empty() && node.children.empty()) return {QuoteString(name), {Type::kString}, node.text + "()"};
  }
  if (node.text == "current_user" && !options_.user.empty() && node.children.empty())
    return {QuoteString(options_.user), {Type::kString}, "current_user()"};
  if (node.text == "input_file_name" && node.children.empty()) {
    const auto path = scope.Find({kFileMetadataColumn, "file_path"});
    if (!path)
      Unsupported("input_file_name here", "call it in a query whose FROM clause names a Delta table");
    return {path->sql, path->type, "input_file_name()"};
  }
  // In `SELECT sum(x) AS x ... ORDER BY sum(x)`, the last x is the table's.
  Call call = BindArguments(node, aggregate && !node.window && scope.aliases ? *scope.outer : scope);
  if (aggregate && !scope.pivot_filter.empty())
    call.filter += (call.filter.empty() ? "" : " AND ") + scope.pivot_filter;
  if (node.window) call.window = BindWindow(*node.window, scope);
  Expr result = CallFunction(call);
  if (DependsOnCollation(call)) WarnOfCollations(call.arguments, options_);
  if (call.distinct || std::ranges::count(kTestsOfEquality, call.name) > 0) WarnOfVariants(call.arguments);
  if (options_.warn && (node.text.starts_with("approx_") || node.text.ends_with("_approx")))
    options_.warn(Format("{} is exact in upriver, so it may differ from Spark's estimate", node.text));
  if (node.filter) result.name += " FILTER (...)";
  if (node.window) result.name += " OVER (...)";
  return result;
}

std::string Binder::BindWindow(const Window& window, const Scope& scope) {
  if (!window.name.empty()) {
    for (const Scope* at = &scope; at != nullptr; at = at->outer) {
      if (at->query == nullptr) continue;
      for (const auto& [name, named] : at->query->windows) {
        if (EqualsIgnoreCase(name, window.name) && named.name.empty()) return BindWindow(named, {{}, &scope});
      }
    }
    throw Problem(Format("there is no window {}", window.name));
  }
  const Exprs partition = BindAll(window.partition, scope);
  WarnOfKeys(partition);
  std::string sql = partition.empty() ? "" : "PARTITION BY " + JoinSql(partition);
  Names keys;
  for (const Expr& key : BindAll(window.order, scope))
    keys.push_back(Format("{} {}", SortKey(key).sql, key.name));
  if (!keys.empty()) sql += " ORDER BY " + Join(keys);
  return Format("({} {})", sql, Substitute(window.frame, BindAll(window.offsets, {})));
}

}  // namespace upriver::dialect
