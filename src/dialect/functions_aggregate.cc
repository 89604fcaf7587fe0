#include <array>

#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

constexpr auto kAggregateOverloads = std::to_array<Overload>({
    {"count", "x", 'l', "count(@$1)#"},
    {"count_if", "b", 'l', "count(@nullif($1, false))#"},
    {"approx_count_distinct", "x|f", 'l', "count(DISTINCT $1)#"},
    {"mode", "x", '1', "mode(@$1)#"},
    {"bool_and every", "b", 'b', "bool_and($1)#"},
    {"bool_or any some", "b", 'b', "bool_or($1)#"},
    {"bit_and", "w", '1', "bit_and($1)#"},
    {"bit_or", "w", '1', "bit_or($1)#"},
    {"bit_xor", "w", '1', "bit_xor(@$1)#"},
    {"collect_list array_agg", "x", 'A', "coalesce(list_filter(list(@$1)#, lambda _e: _e IS NOT NULL), [])"},
    {"collect_set", "x", 'A', "coalesce(list_sort(list_distinct(list($1)#)), [])"},
    {"stddev stddev_samp std", "f", 'f', "stddev_samp(@$1)#"},
    {"stddev_pop", "f", 'f', "stddev_pop(@$1)#"},
    {"variance var_samp", "f", 'f', "var_samp(@$1)#"},
    {"var_pop", "f", 'f', "var_pop(@$1)#"},
    {"kurtosis", "f", 'f', "kurtosis_pop(@$1)#"},
    {"corr", "ff", 'f', "nullif(corr(@$1, $2)#, 'nan')"},
    {"covar_pop", "ff", 'f', "covar_pop(@$1, $2)#"},
    {"covar_samp", "ff", 'f', "covar_samp(@$1, $2)#"},
    {"regr_count", "ff", 'l', "regr_count(@$1, $2)#"},
    {"regr_slope", "ff", 'f', "nullif(regr_slope(@$1, $2)#, 'nan')"},
    {"regr_intercept", "ff", 'f', "nullif(regr_intercept(@$1, $2)#, 'nan')"},
    {"regr_r2", "ff", 'f', "regr_r2(@$1, $2)#"},
    {"median", "f", 'f', "quantile_cont(@$1, 0.5)#"},
    {"grouping", "x", 'B', "grouping($1)"},
    {"grouping_id", "x*", 'l', "grouping($*)"},
    {"row_number", "", 'i', "row_number()#"},
    {"rank", "", 'i', "rank()#"},
    {"dense_rank", "", 'i', "dense_rank()#"},
    {"percent_rank", "", 'f', "percent_rank()#"},
    {"cume_dist", "", 'f', "cume_dist()#"},
    {"ntile", "i", 'i', "ntile($1)#"},
    {"nth_value", "xi", '1', "nth_value($1, $2^)#"},
    {"lag", "x|i", '1', "lag($*^)#"},
    {"lag", "cic", '1', "lag($*^)#"},
    {"lead", "x|i", '1', "lead($*^)#"},
    {"lead", "cic", '1', "lead($*^)#"},
});

Expr Aggregate(const Type& type, std::string_view pattern, const Call& call, const Exprs& arguments) {
  return {Format("CAST({} AS {})", FillAggregate(pattern, call, arguments), DuckDbType(type)), type};
}

/// The call, for only the rows in which no value is NULL.
Call WithoutNulls(Call call, const Exprs& values) {
  for (const Expr& value : values)
    call.filter += Format("{}{} IS NOT NULL", call.filter.empty() ? "" : " AND ", value.sql);
  call.ignore_nulls = false;
  return call;
}

Expr CountRows(const Call& call) {
  const Exprs values = call.Require("x*");
  return Aggregate({Type::kLong}, "count(@row($1))#", WithoutNulls(call, values),
                   {Verbatim(JoinSql(values))});
}

Expr Sum(const Call& call) {
  const Exprs values = call.Require("n");
  const Type& type = values[0].type;
  if (type.kind != Type::kDecimal)
    return Aggregate({type.is_float() ? Type::kDouble : Type::kLong}, "sum(@$1)#", call, values);
  return Aggregate({Type::kDecimal, std::min(type.precision + 10, 38), type.scale}, "sum(@$1)#", call,
                   values);
}

Expr Average(const Call& call) {
  const Exprs values = call.Require("n");
  const Type& type = values[0].type;
  if (type.kind != Type::kDecimal) return Aggregate({Type::kDouble}, "avg(@$1)#", call, values);
  return DivideDecimals(Sum(call), Aggregate({Type::kLong}, "count(@$1)#", call, values),
                        {Type::kDecimal, std::min(type.precision + 4, 38), std::min(type.scale + 4, 38)});
}

Expr MinOrMax(const Call& call) {
  const bool has_key = call.name.ends_with("_by");
  const Exprs values = call.Require(has_key ? "xx" : "x");
  const std::string end = call.name.substr(0, 3);
  const Type& type = values[0].type;
  if (!has_key && !type.is_nested()) return {FillAggregate(end + "(@$1)#", call, values), type};
  return {FillAggregate(Format("arg_{}_null({}$1, $2)#", end, has_key ? "" : "@"), call,
                        {values[0], SortKey(values.back())}),
          type};
}

Expr FirstOrLast(const Call& call) {
  const Exprs values = call.Require("x|b");
  const bool skip_nulls =
      call.ignore_nulls || (values.size() > 1 && ConstantText(values[1], "a flag") == "true");
  const bool last = call.name.starts_with("last");
  if (call.window.empty()) {
    return Aggregate(values[0].type, last ? "last($1)#" : "first($1)#",
                     skip_nulls ? WithoutNulls(call, {values[0]}) : call, values);
  }
  Call windowed = call;
  windowed.ignore_nulls = skip_nulls;
  return Aggregate(values[0].type, last ? "last_value($1^)#" : "first_value($1^)#", windowed, values);
}

Expr Percentile(const Call& call) {
  const bool exact = call.name == "percentile";
  Exprs values = call.Require(exact ? "fx" : "xx|l");
  const bool many = values[1].kind() == Type::kArray;
  values[1] = Cast(values[1], many ? Type::Array({Type::kDouble}) : Type{Type::kDouble});
  return Aggregate(many ? Type::Array(values[0].type) : values[0].type,
                   exact ? "quantile_cont(@$1, $2)#" : "quantile_disc(@$1, $2)#", call, values);
}

Expr OrderedPercentile(Call call) {
  if (call.order.size() != 1) throw Problem(Format("{} needs WITHIN GROUP (ORDER BY one value)", call.name));
  const Exprs values{Cast(call.order[0], Type::kDouble), call.Require("f")[0]};
  const std::string sign = call.order[0].name.starts_with("DESC") ? "-" : "";
  call.order.clear();
  return Aggregate({Type::kDouble}, Format("0 + {}quantile_{}({}$1, $2)#", sign, call.name.substr(11), sign),
                   call, values);
}

Expr ListAggregate(Call call) {
  Exprs values = call.Require("s|s");
  if (values.size() == 1) values.push_back(StringLiteral(""));
  std::vector<std::string> keys;
  for (const Expr& key : call.order) keys.push_back(Format("{} {}", SortKey(key).sql, key.name));
  values.push_back(Verbatim(keys.empty() ? "" : " ORDER BY " + Join(keys)));
  call.order.clear();
  return Aggregate({Type::kString}, "string_agg(@$1, $2$3)#", call, values);
}

constexpr auto kAggregateSpecials = std::to_array<Special>({
    {"count", CountRows},
    {"sum", Sum},
    {"min max min_by max_by", MinOrMax},
    {"avg mean", Average},
    {"first first_value last last_value any_value", FirstOrLast},
    {"percentile percentile_approx approx_percentile", Percentile},
    {"percentile_cont percentile_disc", [](const Call& call) { return OrderedPercentile(call); }},
    {"listagg string_agg", [](const Call& call) { return ListAggregate(call); }},
});

}  // namespace

std::string FillAggregate(std::string_view pattern, const Call& call, const Exprs& arguments) {
  if (!call.order.empty()) Unsupported(Format("WITHIN GROUP for {}", call.name));
  if (call.distinct && pattern.find('@') == std::string_view::npos)
    Unsupported(Format("DISTINCT for {}", call.name));
  if (call.ignore_nulls && pattern.find('^') == std::string_view::npos)
    Unsupported(Format("IGNORE NULLS for {}", call.name));
  std::string sql;
  for (const std::string& piece : Split(pattern, '#')) {
    if (!sql.empty() && !call.filter.empty()) sql += Format(" FILTER (WHERE {})", call.filter);
    if (!sql.empty() && !call.window.empty()) sql += " OVER " + call.window;
    const std::string marked = Join(Split(piece, '@'), call.distinct ? "DISTINCT " : "");
    sql += Substitute(Join(Split(marked, '^'), call.ignore_nulls ? " IGNORE NULLS" : ""), arguments);
  }
  return sql;
}

FunctionGroup AggregateFunctions() { return {kAggregateOverloads, kAggregateSpecials}; }

}  // namespace upriver::dialect
