#include "base/time.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "base/text.h"

namespace upriver {
namespace {

namespace chrono = std::chrono;

// std::chrono's years stop at 32,767, so dates move by whole 400-year cycles into its range and back.
constexpr std::int64_t kDaysPerCycle = 146'097;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool Take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<std::int64_t> TakeDigits(std::string_view& text, std::size_t fewest, std::size_t most) {
  std::size_t count = 0;
  while (count < text.size() && count < most && IsDigit(text[count])) ++count;
  if (count < fewest) return std::nullopt;
  const auto value = ParseInt(text.substr(0, count));
  text.remove_prefix(count);
  return value;
}

/// "+2", "-0530", "+05:30", "+05:30:15".
std::optional<std::int64_t> ParseOffsetSeconds(std::string_view text) {
  const bool negative = Take(text, '-');
  if (!negative && !Take(text, '+')) return std::nullopt;
  auto total = TakeDigits(text, 1, 2);
  if (!total || *total > 18) return std::nullopt;
  for (int part = 0; part < 2; ++part) {
    Take(text, ':');
    const auto value = text.empty() ? 0 : TakeDigits(text, 2, 2);
    if (!value || *value > 59) return std::nullopt;
    total = *total * 60 + *value;
  }
  if (!text.empty()) return std::nullopt;
  return negative ? -*total : *total;
}

std::string FormatOffset(std::int64_t seconds) {
  const std::int64_t size = std::abs(seconds);
  std::string out = Format("{}{:02}:{:02}", seconds < 0 ? '-' : '+', size / 3600, size / 60 % 60);
  return size % 60 == 0 ? out : out + Format(":{:02}", size % 60);
}

std::optional<std::int64_t> TakeDate(std::string_view& text) {
  const bool negative = Take(text, '-');
  if (!negative) Take(text, '+');
  auto year = TakeDigits(text, 4, 6);
  const auto month = Take(text, '-') ? TakeDigits(text, 1, 2) : 1;
  const auto day = Take(text, '-') ? TakeDigits(text, 1, 2) : 1;
  if (!year || !month || !day) return std::nullopt;
  if (negative) year = -*year;
  const auto date =
      chrono::year(static_cast<int>(*year % 400)) / static_cast<int>(*month) / static_cast<int>(*day);
  if (!date.ok()) return std::nullopt;
  return DaysFromCivil(*year, *month, *day);
}

std::optional<std::int64_t> TakeTimeOfDay(std::string_view& text) {
  const auto hour = TakeDigits(text, 1, 2);
  const auto minute = Take(text, ':') ? TakeDigits(text, 1, 2) : 0;
  const auto second = Take(text, ':') ? TakeDigits(text, 1, 2) : 0;
  if (!hour || !minute || !second || *hour > 23 || *minute > 59 || *second > 59) return std::nullopt;
  std::int64_t micros = ((*hour * 60 + *minute) * 60 + *second) * kMicrosPerSecond;
  if (Take(text, '.')) {
    for (std::int64_t unit = 100'000; !text.empty() && IsDigit(text[0]); unit /= 10, text.remove_prefix(1)) {
      micros += (text[0] - '0') * unit;
    }
  }
  return micros;
}

struct Unit {
  std::string_view name;
  std::string_view letter;
  double millis;
};
constexpr std::array<Unit, 7> kUnits = {{{"week", "w", 604'800'000},
                                         {"day", "d", 86'400'000},
                                         {"hour", "h", 3'600'000},
                                         {"minute", "min", 60'000},
                                         {"second", "s", 1000},
                                         {"millisecond", "ms", 1},
                                         {"microsecond", "us", 0.001}}};

std::optional<double> UnitMillis(std::string_view word) {
  for (const Unit& unit : kUnits) {
    if (word == unit.letter || word == unit.name || word == std::string(unit.name) + "s") return unit.millis;
  }
  return std::nullopt;
}

/// <chrono> throws past the year 32767. The calendar repeats every 400 years, so a nearer time has the same
/// offset.
chrono::seconds SecondsForZoneRules(std::int64_t micros) {
  constexpr std::int64_t kCycle = std::int64_t{86'400} * kDaysPerCycle;
  const std::int64_t seconds = FloorDivide(micros, kMicrosPerSecond);
  return chrono::seconds(seconds % kCycle + std::clamp<std::int64_t>(seconds / kCycle, -2, 2) * kCycle);
}

}  // namespace

std::optional<Zone> Zone::Find(std::string_view name) {
  Zone zone;
  // The common cases skip the zone database, which takes milliseconds to load.
  for (const char* utc : {"Z", "UTC", "GMT", "Etc/UTC"}) {
    if (EqualsIgnoreCase(name, utc)) return zone;
  }
  const bool prefixed = name.starts_with("UTC") || name.starts_with("GMT");
  if (const auto offset = ParseOffsetSeconds(name.substr(prefixed ? 3 : 0))) {
    if (*offset != 0) zone.name_ = FormatOffset(*offset);
    zone.fixed_seconds_ = *offset;
    return zone;
  }
  try {
    zone.region_ = chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  zone.name_ = name;
  return zone;
}

Zone Zone::Host() {
  const char* variable = std::getenv("TZ");
  std::string name = variable != nullptr ? variable : "/etc/localtime";
  if (name.starts_with(':')) name.erase(0, 1);
  std::error_code not_a_link;
  if (auto target = std::filesystem::read_symlink(name, not_a_link); !not_a_link) name = target;
  constexpr std::string_view kFolder = "zoneinfo/";
  if (const auto at = name.rfind(kFolder); at != std::string::npos) name.erase(0, at + kFolder.size());
  // POSIX counts hours west of Greenwich: TZ=UTC+3 is three hours behind it.
  if (const auto sign = name.find_first_of("+-0123456789");
      sign >= 3 && sign != std::string::npos && name.find('/') == std::string::npos) {
    const std::string hours = name.substr(IsDigit(name[sign]) ? sign : sign + 1);
    if (auto fixed = Find((name[sign] == '-' ? "+" : "-") + hours)) return *fixed;
  }
  if (name.empty()) return {};
  if (auto zone = Find(name)) return *zone;
  try {
    return Find(chrono::current_zone()->name()).value_or(Zone());
  } catch (const std::runtime_error&) {
    return {};
  }
}

std::int64_t Zone::OffsetSeconds(std::int64_t utc_micros) const {
  if (region_ == nullptr) return fixed_seconds_;
  const chrono::seconds since_epoch = SecondsForZoneRules(utc_micros);
  return region_->get_info(chrono::sys_seconds(since_epoch)).offset.count();
}

std::int64_t Zone::ToUtc(std::int64_t local_micros) const {
  if (region_ == nullptr) return local_micros - fixed_seconds_ * kMicrosPerSecond;
  const chrono::local_seconds local(SecondsForZoneRules(local_micros));
  return local_micros - region_->get_info(local).first.offset.count() * kMicrosPerSecond;
}

std::int64_t DaysFromCivil(std::int64_t year, unsigned month, unsigned day) {
  const std::int64_t cycles = FloorDivide(year, 400);
  const chrono::sys_days date = chrono::year(static_cast<int>(year - cycles * 400)) / month / day;
  return date.time_since_epoch().count() + cycles * kDaysPerCycle;
}

namespace {

/// A local time, and the zone that the text names for it or else `zone`.
std::optional<std::pair<std::int64_t, Zone>> ParseZonedTime(std::string_view text, const Zone& zone) {
  text = Trim(text);
  const auto days = TakeDate(text);
  constexpr std::int64_t kLastDay = INT64_MAX / kMicrosPerDay - 2;
  if (!days || std::abs(*days) > kLastDay) return std::nullopt;
  if (text.empty()) return std::pair(*days * kMicrosPerDay, zone);
  if (!Take(text, ' ') && !Take(text, 'T')) return std::nullopt;
  const auto time = TakeTimeOfDay(text);
  if (!time) return std::nullopt;
  const auto named = text.empty() ? zone : Zone::Find(Trim(text));
  if (!named) return std::nullopt;
  return std::pair(*days * kMicrosPerDay + *time, *named);
}

}  // namespace

std::optional<std::int64_t> ParseTimestamp(std::string_view text, const Zone& zone) {
  const auto time = ParseZonedTime(text, zone);
  return time ? std::optional(time->second.ToUtc(time->first)) : std::nullopt;
}

std::optional<std::int64_t> ParseLocalTime(std::string_view text) {
  const auto time = ParseZonedTime(text, Zone());
  return time ? std::optional(time->first) : std::nullopt;
}

namespace {

std::optional<double> CalendarUnitDays(std::string_view word) {
  constexpr double kYear = 365.25;
  if (word == "y" || word == "year" || word == "years") return kYear;
  if (word == "month" || word == "months") return kYear / 12;
  return std::nullopt;
}

std::optional<Duration> ParseUnits(std::string_view text, bool takes_calendar_units) {
  const std::string lowered = Lower(Trim(text));
  std::string_view rest = lowered;
  if (rest.starts_with("interval ")) rest.remove_prefix(9);
  if (rest.empty()) return std::nullopt;
  double total = 0;
  while (!(rest = Trim(rest)).empty()) {
    Take(rest, '+');
    double count = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), count, std::chars_format::fixed);
    if (error != std::errc()) return std::nullopt;
    rest = Trim(rest.substr(end - rest.begin()));
    const std::string_view word = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    const auto unit = UnitMillis(word);
    const auto days = takes_calendar_units ? CalendarUnitDays(word) : std::nullopt;
    if (!unit && !days) return std::nullopt;
    rest.remove_prefix(word.size());
    total += unit ? count * *unit : std::ceil(count * *days) * 86'400'000;
  }
  constexpr double kLongest = 1e15;  // Some 30,000 years: sums with any commit time stay in range.
  if (!(total >= 0)) return std::nullopt;
  return Duration(std::llround(std::min(total, kLongest)));
}

}  // namespace

std::optional<Duration> ParseInterval(std::string_view text) { return ParseUnits(text, false); }

std::optional<Duration> ParseDuration(std::string_view text) { return ParseUnits(text, true); }

std::string FormatDate(std::int64_t days) {
  const std::int64_t cycles = FloorDivide(days, kDaysPerCycle);
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days - cycles * kDaysPerCycle))};
  const std::int64_t year = static_cast<int>(date.year()) + cycles * 400;
  const char* sign = year < 0 ? "-" : (year > 9999 ? "+" : "");
  return Format("{}{:04}-{:02}-{:02}", sign, std::abs(year), static_cast<unsigned>(date.month()),
                static_cast<unsigned>(date.day()));
}

std::string FormatTimestamp(std::int64_t micros, const Zone* zone) {
  const std::int64_t offset = zone != nullptr ? zone->OffsetSeconds(micros) : 0;
  const std::int64_t seconds = FloorDivide(micros, kMicrosPerSecond) + offset;
  const std::int64_t fraction = (micros % kMicrosPerSecond + kMicrosPerSecond) % kMicrosPerSecond;
  const std::int64_t days = FloorDivide(seconds, 86'400);
  const std::int64_t time = seconds - days * 86'400;
  std::string out = Format("{}T{:02}:{:02}:{:02}.{:06}", FormatDate(days), time / 3600, time / 60 % 60,
                           time % 60, fraction);
  if (fraction % 1000 == 0) out.resize(out.size() - 3);
  if (zone != nullptr) out += offset == 0 ? "Z" : FormatOffset(offset);
  return out;
}

std::string FormatTime(Time time, const Zone& zone) {
  constexpr std::int64_t kLast = INT64_MAX / 1000;
  return FormatTimestamp(std::clamp(ToMillis(time), -kLast, kLast) * 1000, &zone);
}

std::string FormatDuration(Duration duration) {
  for (std::size_t i = 1; i + 2 < kUnits.size(); ++i) {
    const auto millis = static_cast<std::int64_t>(kUnits[i].millis);
    if (duration.count() % millis == 0) return Plural(duration.count() / millis, kUnits[i].name);
  }
  return Plural(duration.count(), "millisecond");
}

}  // namespace upriver
