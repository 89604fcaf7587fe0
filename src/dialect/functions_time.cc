#include <algorithm>
#include <array>

#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

constexpr auto kTimeOverloads = std::to_array<Overload>({
    {.names = "year", .takes = {Arg::kDate}, .gives = Gives::kInt, .sql = "year($1)"},
    {.names = "quarter", .takes = {Arg::kDate}, .gives = Gives::kInt, .sql = "quarter($1)"},
    {.names = "month", .takes = {Arg::kDate}, .gives = Gives::kInt, .sql = "month($1)"},
    {.names = "day dayofmonth", .takes = {Arg::kDate}, .gives = Gives::kInt, .sql = "day($1)"},
    {.names = "dayofyear", .takes = {Arg::kDate}, .gives = Gives::kInt, .sql = "dayofyear($1)"},
    {.names = "dayofweek", .takes = {Arg::kDate}, .gives = Gives::kInt, .sql = "dayofweek($1) + 1"},
    {.names = "weekday", .takes = {Arg::kDate}, .gives = Gives::kInt, .sql = "isodow($1) - 1"},
    {.names = "weekofyear", .takes = {Arg::kDate}, .gives = Gives::kInt, .sql = "week($1)"},
    {.names = "dayname", .takes = {Arg::kDate}, .gives = Gives::kString, .sql = "strftime($1, '%a')"},
    {.names = "monthname", .takes = {Arg::kDate}, .gives = Gives::kString, .sql = "strftime($1, '%b')"},
    {.names = "hour", .takes = {Arg::kLocalTime}, .gives = Gives::kInt, .sql = "hour($1)"},
    {.names = "minute", .takes = {Arg::kLocalTime}, .gives = Gives::kInt, .sql = "minute($1)"},
    {.names = "second", .takes = {Arg::kLocalTime}, .gives = Gives::kInt, .sql = "second($1)"},
    {.names = "last_day", .takes = {Arg::kDate}, .gives = Gives::kDate, .sql = "last_day($1)"},
    {.names = "next_day",
     .takes = {Arg::kDate, Arg::kString},
     .gives = Gives::kDate,
     .sql = "$1 + CAST((coalesce(list_position(['mo', 'tu', 'we', 'th', 'fr', 'sa', 'su'], lower($2[:2])), "
            "error($2 || ' is not a day of the week')) - isodow($1) + 6) % 7 + 1 AS INTEGER)"},
    {.names = "date_add dateadd", .takes = {Arg::kDate, Arg::kInt}, .gives = Gives::kDate, .sql = "$1 + $2"},
    {.names = "date_sub", .takes = {Arg::kDate, Arg::kInt}, .gives = Gives::kDate, .sql = "$1 - $2"},
    {.names = "datediff date_diff",
     .takes = {Arg::kDate, Arg::kDate},
     .gives = Gives::kInt,
     .sql = "$1 - $2"},
    {.names = "add_months",
     .takes = {Arg::kDate, Arg::kInt},
     .gives = Gives::kDate,
     .sql = "CAST($1 + to_months($2) AS DATE)"},
    {.names = "months_between",
     .takes = {Arg::kLocalTime, Arg::kLocalTime},
     .gives = Gives::kDouble,
     .sql = "round((year($1) - year($2)) * 12 + month($1) - month($2) + CASE WHEN day($1) = day($2) OR "
            "day($1) = day(last_day($1)) AND day($2) = day(last_day($2)) THEN 0 ELSE ((day($1) - day($2)) * "
            "86400 + "
            "floor(epoch(CAST($1 AS TIME))) - floor(epoch(CAST($2 AS TIME)))) / 2678400 END, 8)"},
    {.names = "make_date",
     .takes = {Arg::kInt, Arg::kInt, Arg::kInt},
     .gives = Gives::kDate,
     .sql = "make_date($1, $2, $3)"},
    {.names = "make_timestamp_ntz",
     .takes = {Arg::kInt, Arg::kInt, Arg::kInt, Arg::kInt, Arg::kInt, Arg::kDouble},
     .gives = Gives::kLocalTime,
     .sql = "make_timestamp($*)"},
    {.names = "unix_date", .takes = {Arg::kDate}, .gives = Gives::kInt, .sql = "$1 - DATE '1970-01-01'"},
    {.names = "date_from_unix_date",
     .takes = {Arg::kInt},
     .gives = Gives::kDate,
     .sql = "DATE '1970-01-01' + $1"},
    {.names = "unix_seconds",
     .takes = {Arg::kTimestamp},
     .gives = Gives::kBigint,
     .sql = "floor(CAST(epoch_us($1) AS DECIMAL(38,0)) * 0.000001)"},
    {.names = "unix_millis",
     .takes = {Arg::kTimestamp},
     .gives = Gives::kBigint,
     .sql = "floor(CAST(epoch_us($1) AS DECIMAL(38,0)) * 0.001)"},
    {.names = "unix_micros", .takes = {Arg::kTimestamp}, .gives = Gives::kBigint, .sql = "epoch_us($1)"},
    {.names = "timestamp_seconds",
     .takes = {Arg::kNumber},
     .gives = Gives::kTimestamp,
     .sql = "make_timestamptz(CAST(trunc($1 * CAST(1000000 AS BIGINT)) AS BIGINT))"},
    {.names = "timestamp_millis",
     .takes = {Arg::kBigint},
     .gives = Gives::kTimestamp,
     .sql = "make_timestamptz($1 * 1000)"},
    {.names = "timestamp_micros",
     .takes = {Arg::kBigint},
     .gives = Gives::kTimestamp,
     .sql = "make_timestamptz($1)"},
});

Expr Now(const Call& call) {
  call.Require({});
  if (call.name == "current_timezone") return StringLiteral(call.zone.name());
  const Expr now = InstantLiteral(ToMillis(call.now) * 1000);
  if (call.name == "localtimestamp") return Cast(now, Type::kTimestampNtz);
  return call.name == "current_date" || call.name == "curdate" ? Cast(now, Type::kDate) : now;
}

Expr Parse(const Call& call) {
  const Exprs values = call.Require({Arg::kAny, Optional(Arg::kString)});
  Type to{call.name.ends_with("date") ? Type::kDate : Type::kTimestamp};
  if (call.name.ends_with("ntz")) to.kind = Type::kTimestampNtz;
  const OnFailure failure = call.name.starts_with("try_") ? OnFailure::kNull : OnFailure::kRaise;
  if (values.size() == 1 || IsTemporal(values[0].type)) return Cast(values[0], to, &call.zone, failure);
  return Cast(
      ParseWithPattern(Cast(values[0], Type::kString), ConstantText(values[1], "a date pattern"), failure),
      to, &call.zone);
}

Expr UnixTimestamp(const Call& call) {
  Exprs values = call.Require({Optional(Arg::kAny), Optional(Arg::kString)});
  if (values.empty()) values.push_back(Now({"now", {}, call.zone, call.now}));
  if (values.size() == 1) values.push_back(StringLiteral("yyyy-MM-dd HH:mm:ss"));
  return Cast(Parse({"to_timestamp", values, call.zone}), Type::kLong);
}

Expr DateFormat(const Call& call) {
  Exprs values;
  if (call.name == "from_unixtime") {
    values = call.Require({Arg::kBigint, Optional(Arg::kString)});
    values[0] = Cast(values[0], Type::kTimestamp, &call.zone);
  } else {
    const bool local = call.size() > 0 && call[0].kind() == Type::kTimestampNtz;
    values = call.Require({local ? Arg::kLocalTime : Arg::kTimestamp, Arg::kString});
  }
  return FormatWithPattern(
      values[0], values.size() == 1 ? "yyyy-MM-dd HH:mm:ss" : ConstantText(values[1], "a date pattern"));
}

/// The one spelling of a unit that has several.
std::string UnitName(const Expr& value) {
  const std::string word = Lower(ConstantText(value, "a unit of time"));
  for (const char* spellings :
       {"year y years yr yrs yyyy yy", "quarter qtr", "month mon mons months mm", "week w weeks",
        "day d days dd", "hour h hours hr hrs", "minute m min mins minutes", "second s sec seconds secs",
        "dayofweek dow", "dayofweek_iso dow_iso", "dayofyear doy"}) {
    const std::vector<std::string> names = Split(spellings, ' ');
    if (std::ranges::count(names, word) > 0) return names[0];
  }
  return word;
}

/// From the longest to the shortest. Those up to the day are counted in the calendar, and the rest on the
/// clock.
constexpr auto kUnits = std::to_array<std::string_view>(
    {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"});
constexpr std::size_t kDayUnit = 4;

std::size_t UnitIndex(const std::string& unit) {
  const std::size_t index = std::ranges::find(kUnits, unit) - kUnits.begin();
  if (index == kUnits.size())
    throw Problem(Format("{} is not a unit of time", unit), "use YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
  return index;
}

Expr Truncate(const Call& call) {
  const bool date = call.name == "trunc";
  const Exprs values =
      date ? call.Require({Arg::kDate, Arg::kString}) : call.Require({Arg::kString, Arg::kTimestamp});
  const std::string unit = UnitName(values[date ? 1 : 0]);
  const Expr& time = values[date ? 0 : 1];
  if (UnitIndex(unit) >= kDayUnit && date) return Cast(NullLiteral(), Type::kDate);
  const std::string cut = Format("date_trunc('{}', CAST($1 AS TIMESTAMP))", unit);
  // Within a day the offset stays as it is, even in an hour that the clock shows twice.
  if (UnitIndex(unit) > kDayUnit)
    return Make(time.type, Format("($1 - (CAST($1 AS TIMESTAMP) - {}))", cut), {time});
  return Cast(Make(Type::kTimestampNtz, Format("CAST({} AS TIMESTAMP)", cut), {time}), time.type, &call.zone);
}

Expr Extract(const Call& call) {
  const bool interval = call.Match({Arg::kString, Arg::kInterval}).has_value();
  const Exprs values = call.Require({Arg::kString, interval ? Arg::kInterval : Arg::kLocalTime});
  std::string unit = UnitName(values[0]);
  if (unit == "second")
    return Make(Type{Type::kDecimal, 8, 6}, "CAST(microsecond($2) * 0.000001 AS DECIMAL(8,6))", values);
  if (unit == "dayofweek" || unit == "dayofyear") return CallFunction({unit, {values[1]}});
  if (unit == "dayofweek_iso" || unit == "yearofweek") {
    unit = unit == "yearofweek" ? "isoyear" : "isodow";
  } else if (unit.ends_with("second")) {
    Unsupported(Format("extracting a {}", unit), "SECOND has the fraction");
  } else {
    UnitIndex(unit);
  }
  const bool is_small = interval && unit != "year" && unit != "day";
  const Expr from = interval ? InWholeDays(values[1]) : values[1];
  return Make(is_small ? Type::kByte : Type::kInteger, Format("datepart('{}', $1)", unit), {from});
}

Expr AddUnits(const Call& call) {
  const bool local = call.size() == 3 && call[2].kind() == Type::kTimestampNtz;
  const Exprs values = call.Require({Arg::kString, Arg::kBigint, local ? Arg::kLocalTime : Arg::kTimestamp});
  const std::string unit = UnitName(values[0]);
  const char* count = UnitIndex(unit) <= kDayUnit ? "CAST($2 AS INTEGER)" : "$2";
  const Expr interval = Make(IntervalType(IntervalUnit::kTime), Format("to_{}s({})", unit, count), values);
  if (UnitIndex(unit) <= kDayUnit) return AddInterval(values[2], interval, call.zone);
  return Make(values[2].type, "($1 + $2)", {values[2], interval});
}

Expr CountUnits(const Call& call) {
  const Exprs values = call.Require({Arg::kString, Arg::kLocalTime, Arg::kLocalTime});
  const std::size_t unit = UnitIndex(UnitName(values[0]));
  constexpr std::array kMonths = {12, 3, 1};
  if (unit >= kMonths.size())
    return Make(Type::kLong, Format("date_sub('{}', $2, $3)", kUnits.at(unit)), values);
  // A month is whole once the day and time come round again. DuckDB also counts the end of a shorter month.
  return Make(Type::kLong,
              Format("((date_diff('month', $2, $3) + CASE WHEN $3 > $2 AND {0} < {1} THEN -1 WHEN $3 < $2 "
                     "AND {0} > {1} THEN 1 ELSE 0 END) // {2})",
                     "(day($3), CAST($3 AS TIME))", "(day($2), CAST($2 AS TIME))", kMonths.at(unit)),
              values);
}

/// The local time in `zone` at an instant, or the reverse.
Expr InZone(const Expr& time, const Expr& zone) {
  const bool to_local = time.kind() == Type::kTimestamp;
  const Type type{to_local ? Type::kTimestampNtz : Type::kTimestamp};
  // DuckDB knows zones by name only.
  if (zone.literal && zone.literal->find_first_of("+-") != std::string::npos &&
      zone.literal->find('/') == std::string::npos) {
    const auto fixed = Zone::Find(*zone.literal);
    if (!fixed) throw Problem(Format("{} is not a time zone", *zone.literal));
    return Make(
        type, Format("(timezone('UTC', $1) + to_seconds({}))", fixed->OffsetSeconds(0) * (to_local ? 1 : -1)),
        {time});
  }
  return to_local ? Make(type, "timezone($2, $1)", {time, zone}) : InstantAt(time, zone);
}

Expr ShiftZone(const Call& call) {
  const Expr utc = StringLiteral("UTC");
  if (call.name == "convert_timezone") {
    Exprs values = call.size() == 2 ? call.Require({Arg::kString, Arg::kLocalTime})
                                    : call.Require({Arg::kString, Arg::kString, Arg::kLocalTime});
    if (values.size() == 2) values.insert(values.begin(), StringLiteral(call.zone.name()));
    return InZone(InZone(values[2], values[0]), values[1]);
  }
  const Exprs values = call.Require({Arg::kTimestamp, Arg::kString});
  return call.name == "from_utc_timestamp" ? InZone(InZone(values[0], values[1]), utc)
                                           : InZone(InZone(values[0], utc), values[1]);
}

Expr MakeTimestamp(const Call& call) {
  const Exprs values = call.Require(
      {Arg::kInt, Arg::kInt, Arg::kInt, Arg::kInt, Arg::kInt, Arg::kDouble, Optional(Arg::kString)});
  const Expr local = Make(Type::kTimestampNtz, "make_timestamp($*)", {values.begin(), values.begin() + 6});
  return values.size() > 6 ? InZone(local, values[6]) : Cast(local, Type::kTimestamp, &call.zone);
}

Expr MakeInterval(const Call& call) {
  const bool months = call.name == "make_ym_interval";
  Exprs values = months ? call.Require({Optional(Arg::kInt), Optional(Arg::kInt)})
                        : call.Require({Optional(Arg::kInt), Optional(Arg::kInt), Optional(Arg::kInt),
                                        Optional(Arg::kDouble)});
  values.resize(4, IntegerLiteral(0));
  if (months) return Make(IntervalType(IntervalUnit::kMonths), "to_months($1 * 12 + $2)", values);
  return Make(IntervalType(IntervalUnit::kTime),
              "(TIMESTAMP 'epoch' + to_days($1) + to_hours($2) + to_minutes($3) + to_seconds($4) - TIMESTAMP "
              "'epoch')",
              values);
}

constexpr auto kTimeSpecials = std::to_array<Special>({
    {"now current_timestamp current_date curdate localtimestamp current_timezone", Now},
    {"to_date to_timestamp to_timestamp_ltz to_timestamp_ntz try_to_date try_to_timestamp", Parse},
    {"unix_timestamp to_unix_timestamp", UnixTimestamp},
    {"date_format from_unixtime", DateFormat},
    {"trunc date_trunc", Truncate},
    {"extract date_part datepart", Extract},
    {"timestampadd dateadd date_add", AddUnits},
    {"timestampdiff timediff datediff date_diff", CountUnits},
    {"from_utc_timestamp to_utc_timestamp convert_timezone", ShiftZone},
    {"make_timestamp make_timestamp_ltz", MakeTimestamp},
    {"make_dt_interval make_ym_interval", MakeInterval},
});

}  // namespace

FunctionGroup TimeFunctions() { return {kTimeOverloads, kTimeSpecials}; }

}  // namespace upriver::dialect
