#include <array>

#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

constexpr auto kAggregateOverloads = std::to_array<Overload>({
    {.names = "count",
     .takes = {Arg::kAny},
     .gives = Gives::kBigint,
     .sql = "count(<distinct>$1)<filter and over>"},
    {.names = "count_if",
     .takes = {Arg::kBoolean},
     .gives = Gives::kBigint,
     .sql = "count(<distinct>nullif($1, false))<filter and over>"},
    {.names = "approx_count_distinct",
     .takes = {Arg::kAny, Optional(Arg::kDouble)},
     .gives = Gives::kBigint,
     .sql = "count(DISTINCT $1)<filter and over>"},
    {.names = "mode",
     .takes = {Arg::kAny},
     .gives = Gives::kTypeOfFirst,
     .sql = "mode(<distinct>$1)<filter and over>"},
    {.names = "bool_and every",
     .takes = {Arg::kBoolean},
     .gives = Gives::kBoolean,
     .sql = "bool_and($1)<filter and over>"},
    {.names = "bool_or any some",
     .takes = {Arg::kBoolean},
     .gives = Gives::kBoolean,
     .sql = "bool_or($1)<filter and over>"},
    {.names = "bit_and",
     .takes = {Arg::kWholeNumber},
     .gives = Gives::kTypeOfFirst,
     .sql = "bit_and($1)<filter and over>"},
    {.names = "bit_or",
     .takes = {Arg::kWholeNumber},
     .gives = Gives::kTypeOfFirst,
     .sql = "bit_or($1)<filter and over>"},
    {.names = "bit_xor",
     .takes = {Arg::kWholeNumber},
     .gives = Gives::kTypeOfFirst,
     .sql = "bit_xor(<distinct>$1)<filter and over>"},
    {.names = "collect_list array_agg",
     .takes = {Arg::kAny},
     .gives = Gives::kArrayOfFirst,
     .sql = "coalesce(list_filter(list(<distinct>$1)<filter and over>, lambda _e: _e IS NOT NULL), [])"},
    {.names = "collect_set",
     .takes = {Arg::kAny},
     .gives = Gives::kArrayOfFirst,
     .sql = "coalesce(list_sort(list_distinct(list($1)<filter and over>)), [])"},
    {.names = "stddev stddev_samp std",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "stddev_samp(<distinct>$1)<filter and over>"},
    {.names = "stddev_pop",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "stddev_pop(<distinct>$1)<filter and over>"},
    {.names = "variance var_samp",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "var_samp(<distinct>$1)<filter and over>"},
    {.names = "var_pop",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "var_pop(<distinct>$1)<filter and over>"},
    {.names = "kurtosis",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "kurtosis_pop(<distinct>$1)<filter and over>"},
    {.names = "corr",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "nullif(corr(<distinct>$1, $2)<filter and over>, 'nan')"},
    {.names = "covar_pop",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "covar_pop(<distinct>$1, $2)<filter and over>"},
    {.names = "covar_samp",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "covar_samp(<distinct>$1, $2)<filter and over>"},
    {.names = "regr_count",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kBigint,
     .sql = "regr_count(<distinct>$1, $2)<filter and over>"},
    {.names = "regr_slope",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "nullif(regr_slope(<distinct>$1, $2)<filter and over>, 'nan')"},
    {.names = "regr_intercept",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "nullif(regr_intercept(<distinct>$1, $2)<filter and over>, 'nan')"},
    {.names = "regr_r2",
     .takes = {Arg::kDouble, Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "regr_r2(<distinct>$1, $2)<filter and over>"},
    {.names = "median",
     .takes = {Arg::kDouble},
     .gives = Gives::kDouble,
     .sql = "quantile_cont(<distinct>$1, 0.5)<filter and over>"},
    {.names = "grouping", .takes = {Arg::kAny}, .gives = Gives::kTinyint, .sql = "grouping($1)"},
    {.names = "grouping_id", .takes = {OneOrMore(Arg::kAny)}, .gives = Gives::kBigint, .sql = "grouping($*)"},
    {.names = "row_number", .takes = {}, .gives = Gives::kInt, .sql = "row_number()<filter and over>"},
    {.names = "rank", .takes = {}, .gives = Gives::kInt, .sql = "rank()<filter and over>"},
    {.names = "dense_rank", .takes = {}, .gives = Gives::kInt, .sql = "dense_rank()<filter and over>"},
    {.names = "percent_rank", .takes = {}, .gives = Gives::kDouble, .sql = "percent_rank()<filter and over>"},
    {.names = "cume_dist", .takes = {}, .gives = Gives::kDouble, .sql = "cume_dist()<filter and over>"},
    {.names = "ntile", .takes = {Arg::kInt}, .gives = Gives::kInt, .sql = "ntile($1)<filter and over>"},
    {.names = "nth_value",
     .takes = {Arg::kAny, Arg::kInt},
     .gives = Gives::kTypeOfFirst,
     .sql = "nth_value($1, $2<ignore nulls>)<filter and over>"},
    {.names = "lag",
     .takes = {Arg::kAny, Optional(Arg::kInt)},
     .gives = Gives::kTypeOfFirst,
     .sql = "lag($*<ignore nulls>)<filter and over>"},
    {.names = "lag",
     .takes = {Arg::kCommon, Arg::kInt, Arg::kCommon},
     .gives = Gives::kTypeOfFirst,
     .sql = "lag($*<ignore nulls>)<filter and over>"},
    {.names = "lead",
     .takes = {Arg::kAny, Optional(Arg::kInt)},
     .gives = Gives::kTypeOfFirst,
     .sql = "lead($*<ignore nulls>)<filter and over>"},
    {.names = "lead",
     .takes = {Arg::kCommon, Arg::kInt, Arg::kCommon},
     .gives = Gives::kTypeOfFirst,
     .sql = "lead($*<ignore nulls>)<filter and over>"},
});

constexpr std::string_view kDistinctMark = "<distinct>";
constexpr std::string_view kIgnoreNullsMark = "<ignore nulls>";
constexpr std::string_view kFilterAndOverMark = "<filter and over>";

void ReplaceMark(std::string& pattern, std::string_view mark, std::string_view text) {
  if (const auto at = pattern.find(mark); at != std::string::npos) pattern.replace(at, mark.size(), text);
}

Expr Aggregate(const Type& type, std::string_view pattern, const Call& call, const Exprs& arguments) {
  return {Format("CAST({} AS {})", FillAggregate(pattern, call, arguments), DuckDbType(type)), type};
}

/// The call, for only the rows in which no value is NULL.
Call WithoutNulls(Call call, const Exprs& values) {
  std::vector<std::string> conditions;
  if (!call.filter.empty()) conditions.push_back(call.filter);
  for (const Expr& value : values) conditions.push_back(value.sql + " IS NOT NULL");
  call.filter = Join(conditions, " AND ");
  call.ignore_nulls = false;
  return call;
}

Expr CountRows(const Call& call) {
  const Exprs values = call.Require({OneOrMore(Arg::kAny)});
  return Aggregate({Type::kLong}, "count(<distinct>row($1))<filter and over>", WithoutNulls(call, values),
                   {Verbatim(JoinSql(values))});
}

Expr Sum(const Call& call) {
  const Exprs values = call.Require({Arg::kNumber});
  const Type& type = values[0].type;
  if (type.kind != Type::kDecimal)
    return Aggregate({type.is_float() ? Type::kDouble : Type::kLong}, "sum(<distinct>$1)<filter and over>",
                     call, values);
  return Aggregate({Type::kDecimal, std::min(type.precision + 10, 38), type.scale},
                   "sum(<distinct>$1)<filter and over>", call, values);
}

Expr Average(const Call& call) {
  const Exprs values = call.Require({Arg::kNumber});
  const Type& type = values[0].type;
  if (type.kind != Type::kDecimal)
    return Aggregate({Type::kDouble}, "avg(<distinct>$1)<filter and over>", call, values);
  return DivideDecimals(Sum(call),
                        Aggregate({Type::kLong}, "count(<distinct>$1)<filter and over>", call, values),
                        {Type::kDecimal, std::min(type.precision + 4, 38), std::min(type.scale + 4, 38)});
}

Expr MinOrMax(const Call& call) {
  const bool has_key = call.name.ends_with("_by");
  const Exprs values = has_key ? call.Require({Arg::kAny, Arg::kAny}) : call.Require({Arg::kAny});
  const std::string end = call.name.substr(0, 3);
  const Type& type = values[0].type;
  if (!has_key && !type.is_nested())
    return {FillAggregate(end + "(<distinct>$1)<filter and over>", call, values), type};
  return {FillAggregate(Format("arg_{}_null({}$1, $2)<filter and over>", end, has_key ? "" : "<distinct>"),
                        call, {values[0], SortKey(values.back())}),
          type};
}

Expr FirstOrLast(const Call& call) {
  const Exprs values = call.Require({Arg::kAny, Optional(Arg::kBoolean)});
  const bool skip_nulls =
      call.ignore_nulls || (values.size() > 1 && ConstantText(values[1], "a flag") == "true");
  const bool last = call.name.starts_with("last");
  if (call.window.empty()) {
    return Aggregate(values[0].type, last ? "last($1)<filter and over>" : "first($1)<filter and over>",
                     skip_nulls ? WithoutNulls(call, {values[0]}) : call, values);
  }
  Call windowed = call;
  windowed.ignore_nulls = skip_nulls;
  return Aggregate(values[0].type,
                   last ? "last_value($1<ignore nulls>)<filter and over>"
                        : "first_value($1<ignore nulls>)<filter and over>",
                   windowed, values);
}

Expr Percentile(const Call& call) {
  const bool exact = call.name == "percentile";
  Exprs values = exact ? call.Require({Arg::kDouble, Arg::kAny})
                       : call.Require({Arg::kAny, Arg::kAny, Optional(Arg::kBigint)});
  const bool many = values[1].kind() == Type::kArray;
  values[1] = Cast(values[1], many ? Type::Array({Type::kDouble}) : Type{Type::kDouble});
  return Aggregate(many ? Type::Array(values[0].type) : values[0].type,
                   exact ? "quantile_cont(<distinct>$1, $2)<filter and over>"
                         : "quantile_disc(<distinct>$1, $2)<filter and over>",
                   call, values);
}

Expr OrderedPercentile(Call call) {
  if (call.order.size() != 1) throw Problem(Format("{} needs WITHIN GROUP (ORDER BY one value)", call.name));
  const Exprs values{Cast(call.order[0], Type::kDouble), call.Require({Arg::kDouble})[0]};
  const std::string method = call.name.ends_with("cont") ? "cont" : "disc";
  // A descending order is the ascending order of the negated values. Adding 0 turns a result of -0 into 0.
  const std::string sign = call.order[0].name.starts_with("DESC") ? "-" : "";
  call.order.clear();
  return Aggregate({Type::kDouble},
                   Format("0 + {}quantile_{}({}$1, $2)<filter and over>", sign, method, sign), call, values);
}

Expr ListAggregate(Call call) {
  Exprs values = call.Require({Arg::kString, Optional(Arg::kString)});
  if (values.size() == 1) values.push_back(StringLiteral(""));
  std::vector<std::string> keys;
  for (const Expr& key : call.order) keys.push_back(Format("{} {}", SortKey(key).sql, key.name));
  values.push_back(Verbatim(keys.empty() ? "" : " ORDER BY " + Join(keys)));
  call.order.clear();
  return Aggregate({Type::kString}, "string_agg(<distinct>$1, $2$3)<filter and over>", call, values);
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
  if (call.distinct && pattern.find(kDistinctMark) == std::string_view::npos)
    Unsupported(Format("DISTINCT for {}", call.name));
  if (call.ignore_nulls && pattern.find(kIgnoreNullsMark) == std::string_view::npos)
    Unsupported(Format("IGNORE NULLS for {}", call.name));
  std::string sql(pattern);
  ReplaceMark(sql, kDistinctMark, call.distinct ? "DISTINCT " : "");
  ReplaceMark(sql, kIgnoreNullsMark, call.ignore_nulls ? " IGNORE NULLS" : "");
  // These clauses hold the user's text, in which a `$1` must stay as it is. So they go in last.
  std::string clauses;
  if (!call.filter.empty()) clauses += Format(" FILTER (WHERE {})", call.filter);
  if (!call.window.empty()) clauses += " OVER " + call.window;
  const std::size_t mark = sql.find(kFilterAndOverMark);
  if (mark == std::string::npos) return Substitute(sql, arguments);
  return Substitute(sql.substr(0, mark), arguments) + clauses +
         Substitute(sql.substr(mark + kFilterAndOverMark.size()), arguments);
}

FunctionGroup AggregateFunctions() { return {kAggregateOverloads, kAggregateSpecials}; }

}  // namespace upriver::dialect
