#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "upriver/types.h"

namespace upriver {

using Duration = std::chrono::milliseconds;

constexpr std::int64_t kMicrosPerSecond = 1'000'000;
constexpr std::int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

constexpr std::int64_t FloorDivide(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr std::int64_t ToMillis(Time time) { return time.time_since_epoch().count(); }
constexpr Time FromMillis(std::int64_t millis) { return Time(Duration(millis)); }

/// A time zone: a region such as Europe/Paris, or a fixed offset. The default is UTC.
class Zone {
 public:
  static std::optional<Zone> Find(std::string_view name);
  /// $TZ, else the system's zone, else UTC.
  static Zone Host();

  const std::string& name() const { return name_; }
  std::int64_t OffsetSeconds(std::int64_t utc_micros) const;
  /// As in Spark, a repeated local time is the earlier one, and a skipped one moves forward.
  std::int64_t ToUtc(std::int64_t local_micros) const;

 private:
  std::string name_ = "UTC";
  const std::chrono::time_zone* region_ = nullptr;
  std::int64_t fixed_seconds_ = 0;
};

/// Days since 1970 in the proleptic Gregorian calendar, for any year that a timestamp can hold.
std::int64_t DaysFromCivil(std::int64_t year, unsigned month, unsigned day);

/// Microseconds since 1970, for the spellings that Spark's cast to timestamp takes. `zone` applies to text
/// that names none.
std::optional<std::int64_t> ParseTimestamp(std::string_view text, const Zone& zone);
/// The same for Spark's cast to timestamp_ntz, which ignores a zone.
std::optional<std::int64_t> ParseLocalTime(std::string_view text);
/// "30 days", "interval 1 day 12 hours", "36h". As in Spark's table properties, months, years and negative
/// totals are refused.
std::optional<Duration> ParseInterval(std::string_view text);
/// The same for what a user types, which may also count months and years. They are of average length, rounded
/// up to a whole day.
std::optional<Duration> ParseDuration(std::string_view text);

std::string FormatDate(std::int64_t days);
/// ISO 8601 with three or six decimals, and with no zone at all if `zone` is null.
std::string FormatTimestamp(std::int64_t micros, const Zone* zone);
std::string FormatTime(Time time, const Zone& zone);
/// "7 days", "36 hours": the largest unit that is exact. `ParseDuration` reads it back.
std::string FormatDuration(Duration duration);

}  // namespace upriver
