#include "engine/plan_filters.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

// DuckDB pushes no filters into a table function, so they are read from its optimised plan: each chain of
// filters directly above a scan becomes a `Predicate`. Whatever is not understood becomes the predicate that
// always holds.
//
// The functions below keep one promise: the predicate of an expression holds wherever the expression is TRUE.
// So they go down through AND and OR, which keep that promise, but never through NOT.

namespace upriver {
namespace {

using Json = nlohmann::json;
using Path = std::vector<std::string>;

/// One output column of an operator.
struct Output {
  Path column;        ///< The scan's column that it is, or empty.
  Predicate if_true;  ///< For the mark of an IN list.
};

/// An operator that gives rows of one scan, each judged on its own.
struct RowsOfScan {
  std::int64_t source = 0;
  std::vector<Output> outputs;
  std::vector<Predicate> conditions;
};

std::string TypeOf(const Json& node) { return node.at("type"); }
std::string ReturnTypeOf(const Json& expression) { return expression.at("return_type").at("id"); }

/// Whether a cast leaves each value as `Value` holds it.
bool KeepsValues(const Json& from, const Json& to) {
  static const std::vector<std::string> kIntegers = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"};
  const std::string source = from.at("id");
  const std::string target = to.at("id");
  if (source == "DECIMAL" && target == "DECIMAL") {
    const Json& narrow = from.at("type_info");
    const Json& wide = to.at("type_info");
    return narrow.value("scale", 0) == wide.value("scale", 0) && narrow.at("width") <= wide.at("width");
  }
  const auto wider = std::ranges::find(kIntegers, target);
  return (source == "FLOAT" && target == "DOUBLE") ||
         (wider != kIntegers.end() && std::ranges::find(kIntegers, source) <= wider);
}

std::optional<Value> ValueOf(const Json& constant) {
  static const std::set<std::string> kWhole = {"TINYINT", "SMALLINT",  "INTEGER",
                                               "BIGINT",  "HUGEINT",   "DECIMAL",
                                               "DATE",    "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"};
  if (constant.at("is_null")) return std::nullopt;
  const std::string type = constant.at("type").at("id");
  const Json& value = constant.at("value");
  if (type == "BOOLEAN") return Int128{value.get<bool>()};
  if (type == "VARCHAR") return value.get<std::string>();
  if ((type == "FLOAT" || type == "DOUBLE") && value.is_number()) return value.get<double>();
  if (!kWhole.contains(type)) return std::nullopt;
  if (!value.is_object()) return Int128{value.get<std::int64_t>()};
  return Int128{value.at("upper").get<std::int64_t>()} << 64 | value.at("lower").get<std::uint64_t>();
}

std::optional<Value> ConstantOf(const Json& expression) {
  return TypeOf(expression) == "VALUE_CONSTANT" ? ValueOf(expression.at("value")) : std::nullopt;
}

/// The column or struct field that an expression is, or nothing.
Path ColumnOf(const Json& expression, const std::vector<Output>& inputs) {
  const std::string type = TypeOf(expression);
  if (type == "BOUND_REF") return inputs.at(expression.at("index")).column;
  if (type == "OPERATOR_CAST") {
    const Json& child = expression.at("child");
    const bool same =
        child.contains("return_type") && KeepsValues(child["return_type"], expression.at("return_type"));
    return same ? ColumnOf(child, inputs) : Path();
  }
  if (type != "BOUND_FUNCTION" || expression.at("name") != "struct_extract") return {};
  Path column = ColumnOf(expression.at("children").at(0), inputs);
  const auto name = ConstantOf(expression.at("children").at(1));
  if (column.empty() || !name || !std::holds_alternative<std::string>(*name)) return {};
  column.push_back(std::get<std::string>(*name));
  return column;
}

Predicate Test(Predicate::Op op, Path column, const std::optional<Value>& value) {
  if (column.empty() || !value) return {};
  return {.op = op, .column = std::move(column), .value = *value};
}

/// `constant` is a serialised value, with which a comparison is never TRUE if it is NULL.
Predicate Compared(Predicate::Op op, const Path& column, const Json& constant) {
  return constant.at("is_null") ? Predicate::Or({}) : Test(op, column, ValueOf(constant));
}

Predicate Comparison(Predicate::Op op, const Json& left, const Json& right,
                     const std::vector<Output>& inputs) {
  if (TypeOf(right) == "VALUE_CONSTANT") return Compared(op, ColumnOf(left, inputs), right.at("value"));
  if (TypeOf(left) != "VALUE_CONSTANT") return {};
  static const std::map<Predicate::Op, Predicate::Op> kMirrored = {
      {Predicate::kEqual, Predicate::kEqual},  {Predicate::kNotEqual, Predicate::kNotEqual},
      {Predicate::kLess, Predicate::kGreater}, {Predicate::kLessOrEqual, Predicate::kGreaterOrEqual},
      {Predicate::kGreater, Predicate::kLess}, {Predicate::kGreaterOrEqual, Predicate::kLessOrEqual}};
  return Compared(kMirrored.at(op), ColumnOf(right, inputs), left.at("value"));
}

Predicate StartsWith(const Path& column, const std::optional<Value>& prefix) {
  const auto* text = prefix ? std::get_if<std::string>(&*prefix) : nullptr;
  if (text == nullptr || text->empty()) return {};
  std::string after = *text;
  ++after.back();  // No byte of UTF-8 is 0xFF.
  return Predicate::And(
      {Test(Predicate::kGreaterOrEqual, column, prefix), Test(Predicate::kLess, column, after)});
}

Predicate WhereTrue(const Json& expression, const std::vector<Output>& inputs) {
  static const std::map<std::string, Predicate::Op> kComparisons = {
      {"COMPARE_EQUAL", Predicate::kEqual},
      {"COMPARE_NOTEQUAL", Predicate::kNotEqual},
      {"COMPARE_LESSTHAN", Predicate::kLess},
      {"COMPARE_LESSTHANOREQUALTO", Predicate::kLessOrEqual},
      {"COMPARE_GREATERTHAN", Predicate::kGreater},
      {"COMPARE_GREATERTHANOREQUALTO", Predicate::kGreaterOrEqual}};
  const std::string type = TypeOf(expression);
  const auto child = [&](std::size_t index) -> const Json& { return expression.at("children").at(index); };
  if (const auto op = kComparisons.find(type); op != kComparisons.end()) {
    return Comparison(op->second, expression.at("left"), expression.at("right"), inputs);
  }
  if (type == "COMPARE_NOT_DISTINCT_FROM") {
    return Test(Predicate::kEqual, ColumnOf(expression.at("left"), inputs),
                ConstantOf(expression.at("right")));
  }
  if (type == "COMPARE_BETWEEN") {
    const auto from = expression.at("lower_inclusive") ? Predicate::kGreaterOrEqual : Predicate::kGreater;
    const auto to = expression.at("upper_inclusive") ? Predicate::kLessOrEqual : Predicate::kLess;
    return Predicate::And({Comparison(from, expression.at("input"), expression.at("lower"), inputs),
                           Comparison(to, expression.at("input"), expression.at("upper"), inputs)});
  }
  std::vector<Predicate> parts;
  if (type == "VALUE_CONSTANT" && expression.at("value").at("is_null")) return Predicate::Or({});
  // Like OR, COALESCE is TRUE only where one of its operands is.
  if (type == "CONJUNCTION_AND" || type == "CONJUNCTION_OR" || type == "OPERATOR_COALESCE") {
    for (const Json& part : expression.at("children")) parts.push_back(WhereTrue(part, inputs));
    return type == "CONJUNCTION_AND" ? Predicate::And(std::move(parts)) : Predicate::Or(std::move(parts));
  }
  if (type == "COMPARE_IN") {
    for (std::size_t i = 1; i < expression.at("children").size(); ++i)
      parts.push_back(Comparison(Predicate::kEqual, child(0), child(i), inputs));
    return Predicate::Or(std::move(parts));
  }
  if (type == "OPERATOR_IS_NULL") return Test(Predicate::kIsNull, ColumnOf(child(0), inputs), Value());
  if (type == "OPERATOR_IS_NOT_NULL") return Test(Predicate::kIsNotNull, ColumnOf(child(0), inputs), Value());
  if (type == "OPERATOR_NOT") return Test(Predicate::kEqual, ColumnOf(child(0), inputs), Int128{0});
  if (type == "BOUND_FUNCTION" &&
      (expression.at("name") == "prefix" || expression.at("name") == "starts_with")) {
    return StartsWith(ColumnOf(child(0), inputs), ConstantOf(child(1)));
  }
  if (Path column = ColumnOf(expression, inputs); !column.empty()) {
    return ReturnTypeOf(expression) == "BOOLEAN" ? Test(Predicate::kEqual, column, Int128{1}) : Predicate();
  }
  return type == "BOUND_REF" ? inputs.at(expression.at("index")).if_true : Predicate();
}

/// An empty map keeps everything.
std::vector<Output> Project(const std::vector<Output>& outputs, const Json& map) {
  std::vector<Output> kept;
  for (const Json& index : map) kept.push_back(outputs.at(index));
  return map.empty() ? outputs : kept;
}

/// A long IN list becomes a join that marks each row.
bool IsInList(const Json& op) {
  return TypeOf(op) == "LOGICAL_COMPARISON_JOIN" && op.at("join_type") == "MARK" &&
         TypeOf(op.at("children").at(1)) == "LOGICAL_CHUNK_GET" && op.at("conditions").size() == 1 &&
         op["conditions"][0].at("comparison") == "COMPARE_EQUAL" &&
         TypeOf(op["conditions"][0].at("right")) == "BOUND_REF" &&
         op["children"][1].at("collection").at("values").size() == 1;
}

std::optional<RowsOfScan> AsRowsOfScan(const Json& op) {
  const std::string type = TypeOf(op);
  if (type == "LOGICAL_GET" && op.at("name") == kScanFunction) {
    RowsOfScan rows{op.at("parameters").at(0).at("value")};
    for (const Json& column : op.at("column_indexes"))
      rows.outputs.push_back({Path(1, op.at("names").at(column.at("index").get<std::size_t>()))});
    rows.outputs = Project(rows.outputs, op.at("projection_ids"));
    return rows;
  }
  if (type != "LOGICAL_FILTER" && !IsInList(op)) return std::nullopt;
  auto rows = AsRowsOfScan(op.at("children").at(0));
  if (!rows) return rows;
  if (type == "LOGICAL_FILTER") {
    for (const Json& condition : op.at("expressions"))
      rows->conditions.push_back(WhereTrue(condition, rows->outputs));
    rows->outputs = Project(rows->outputs, op.at("projection_map"));
    return rows;
  }
  const Path column = ColumnOf(op["conditions"][0].at("left"), rows->outputs);
  std::vector<Predicate> members;
  for (const Json& constant : op["children"][1]["collection"]["values"][0])
    members.push_back(Compared(Predicate::kEqual, column, constant));
  rows->outputs = Project(rows->outputs, op.at("left_projection_map"));
  rows->outputs.push_back({.if_true = Predicate::Or(std::move(members))});
  return rows;
}

bool UsesInput(const Json& node) {
  return node == "BOUND_REF" || (node.is_structured() && std::ranges::any_of(node, UsesInput));
}

void Collect(const Json& op, bool values, std::map<std::int64_t, ScanNeeds>& needs) {
  if (auto rows = AsRowsOfScan(op)) {
    const ScanNeeds own{Predicate::And(std::move(rows->conditions)), values || TypeOf(op) != "LOGICAL_GET"};
    const auto [all, is_first] = needs.emplace(rows->source, own);
    if (is_first) return;
    all->second = {Predicate::Or({all->second.predicate, own.predicate}), all->second.values || own.values};
    return;
  }
  const bool only_counts = TypeOf(op) == "LOGICAL_AGGREGATE_AND_GROUP_BY" && !UsesInput(op.at("groups")) &&
                           !UsesInput(op.at("expressions"));
  for (const Json& child : op.at("children")) Collect(child, !only_counts, needs);
}

}  // namespace

std::map<std::int64_t, ScanNeeds> NeedsOfPlan(std::string plan_json) {
  // DuckDB writes these as bare words, which JSON lacks. Within a string the quote would be escaped.
  for (const std::string word : {"NaN", "Infinity", "-Infinity"}) {
    const std::string bare = "\"value\":" + word;
    for (auto at = plan_json.find(bare); at != std::string::npos; at = plan_json.find(bare, at))
      plan_json.replace(at, bare.size(), "\"value\":null");
  }
  std::map<std::int64_t, ScanNeeds> needs;
  try {
    const Json json = Json::parse(plan_json);
    for (const Json& plan : json.at("plans")) Collect(plan, true, needs);
  } catch (const Json::exception&) {
    return {};
  } catch (const std::out_of_range&) {
    return {};
  }
  return needs;
}

}  // namespace upriver
