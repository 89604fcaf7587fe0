#include "table/ref_spelling.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.h"

namespace upriver {
namespace {

bool AllDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

Time FloorToMillis(std::int64_t micros) { return FromMillis(FloorDivide(micros, 1000)); }

std::optional<Time> ParseCompactTime(std::string_view d, const Zone& zone) {
  if (d.size() != 17 || !AllDigits(d)) return std::nullopt;
  const auto micros =
      ParseTimestamp(Format("{}-{}-{} {}:{}:{}.{}", d.substr(0, 4), d.substr(4, 2), d.substr(6, 2),
                            d.substr(8, 2), d.substr(10, 2), d.substr(12, 2), d.substr(14)),
                     zone);
  return micros ? std::optional(FloorToMillis(*micros)) : std::nullopt;
}

std::int64_t LocalMicrosNow(const Context& context) {
  const std::int64_t utc = ToMillis(context.now()) * 1000;
  return utc + context.zone().OffsetSeconds(utc) * kMicrosPerSecond;
}

/// The start of the last such day before today.
std::optional<Time> ParseLastWeekday(std::string_view name, const Context& context) {
  constexpr std::array<std::string_view, 7> kFromEpoch = {"thursday", "friday",  "saturday", "sunday",
                                                          "monday",   "tuesday", "wednesday"};
  const auto found = std::ranges::find(kFromEpoch, name);
  if (found == kFromEpoch.end()) return std::nullopt;
  const std::int64_t yesterday = FloorDivide(LocalMicrosNow(context), kMicrosPerDay) - 1;
  const std::int64_t day = yesterday - ((yesterday - (found - kFromEpoch.begin())) % 7 + 7) % 7;
  return FloorToMillis(context.zone().ToUtc(day * kMicrosPerDay));
}

/// "3 months" or "7 years" back in the calendar, at this time of day. A day that the month lacks is its last.
std::optional<Time> ParseMonthsAgo(std::string_view span, const Context& context) {
  namespace chrono = std::chrono;
  constexpr std::int64_t kMostCount = 10'000;
  if (span.ends_with('s')) span.remove_suffix(1);
  const std::vector<std::string> words = Split(span, ' ');
  if (words.size() != 2 || (words[1] != "month" && words[1] != "year")) return std::nullopt;
  const auto count = ParseInt(words[0]);
  if (!count || *count < 0 || *count > kMostCount) return std::nullopt;
  const std::int64_t local = LocalMicrosNow(context);
  const chrono::sys_days today(chrono::days(FloorDivide(local, kMicrosPerDay)));
  chrono::year_month_day date =
      chrono::year_month_day(today) - chrono::months(*count * (words[1] == "year" ? 12 : 1));
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return FloorToMillis(
      context.zone().ToUtc(local - (today - chrono::sys_days(date)).count() * kMicrosPerDay));
}

std::optional<Time> ParseRelativeTime(std::string lowered, const Context& context) {
  if (lowered == "now") return context.now();
  if (lowered == "yesterday") return context.now() - std::chrono::days(1);
  if (lowered.starts_with("last ")) {
    const std::string unit = lowered.substr(5);
    if (unit != "hour" && unit != "week" && unit != "month" && unit != "year")
      return ParseLastWeekday(unit, context);
    lowered = Format("1 {} ago", unit);
  }
  if (!lowered.ends_with(" ago")) return std::nullopt;
  if (lowered.starts_with("a ") || lowered.starts_with("an ")) lowered.replace(0, lowered.find(' '), "1");
  const std::string_view span = std::string_view(lowered).substr(0, lowered.size() - 4);
  if (const auto time = ParseMonthsAgo(span, context)) return time;
  if (const auto duration = ParseDuration(span)) return context.now() - *duration;
  throw Error(ErrorCode::kInvalidArgument, Format("'{}' is not a time", lowered),
              "count in seconds, minutes, hours, days, weeks, months or years, or give a date");
}

ParsedRef ParseText(std::string_view written, const Context& context) {
  const std::string_view text = Trim(written);
  const std::string lowered = Lower(text);
  if (lowered == "latest") return BeforeLatest{};
  if (lowered.starts_with("latest~") && AllDigits(text.substr(7)))
    return BeforeLatest{ParseInt(text.substr(7)).value_or(INT64_MAX)};
  if (text.size() == 17) {
    if (const auto time = ParseCompactTime(text, context.zone())) return *time;
  }
  if (const auto version = ParseInt(text.substr(lowered.starts_with('v') ? 1 : 0))) return *version;
  if (const auto time = ParseRelativeTime(lowered, context)) return *time;
  if (const auto micros = ParseTimestamp(text, context.zone())) return FloorToMillis(*micros);
  const bool like_time =
      text.find_first_not_of("0123456789-/:.+TZ ") == std::string_view::npos ||
      (text.size() > 10 && AllDigits(text.substr(0, 4)) && text.find(':') != std::string_view::npos);
  if (like_time || lowered.starts_with("latest~")) {
    throw Error(ErrorCode::kInvalidArgument, Format("'{}' is not a valid version or time", written),
                kRefSpellings);
  }
  return TagName{std::string(text)};
}

}  // namespace

ParsedRef ParseRef(const Ref& ref, const Context& context) {
  if (const auto* version = std::get_if<Version>(&ref.value)) return *version;
  if (const auto* time = std::get_if<Time>(&ref.value)) return *time;
  return ParseText(std::get<std::string>(ref.value), context);
}

std::optional<Ref> TakeRefSuffix(std::string& table, const Zone& zone) {
  const auto at = table.rfind('@');
  if (at == std::string::npos || at == 0) return std::nullopt;
  const std::string_view suffix = std::string_view(table).substr(at + 1);
  std::optional<Ref> ref;
  if (Lower(suffix).starts_with('v') && AllDigits(suffix.substr(1))) {
    ref = Ref(ParseInt(suffix.substr(1)).value_or(INT64_MAX));
  } else if (suffix.size() == 17 && AllDigits(suffix)) {
    const auto time = ParseCompactTime(suffix, zone);
    if (!time)
      throw Error(ErrorCode::kInvalidArgument, Format("'@{}' is not a valid time", suffix),
                  "write it as yyyyMMddHHmmssSSS");
    ref = Ref(*time);
  }
  if (ref) table.resize(at);
  return ref;
}

}  // namespace upriver
