#include "parquet/julian_calendar.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "base/time.h"
#include "parquet/map_leaves.h"

namespace upriver {
namespace {

constexpr std::string_view kLegacyDatesKey = "org.apache.spark.legacyDateTime";
constexpr std::string_view kLegacyInt96Key = "org.apache.spark.legacyINT96";
constexpr std::string_view kWriterZoneKey = "org.apache.spark.timeZone";

constexpr std::int64_t kFirstGregorianDay = -141'427;  // 1582-10-15
constexpr std::int64_t kFirstDayOf1900 = -25'567;

/// The proleptic Gregorian day with the year, month and day that `day` has in the Julian calendar.
std::int64_t RebaseDay(std::int64_t day) {
  if (day >= kFirstGregorianDay) return day;
  constexpr std::int64_t kJulianMarchOfYearZero = -719'470;
  const std::int64_t elapsed = day - kJulianMarchOfYearZero;
  const std::int64_t year =
      FloorDivide(4 * elapsed + 3, 1461);  // Years run from March, so leap days end them.
  return DaysFromCivil(year, 3, 1) + elapsed - FloorDivide(1461 * year, 4);
}

}  // namespace

std::optional<JulianCalendar> JulianCalendar::Of(const arrow::KeyValueMetadata& footer, bool has_int96) {
  JulianCalendar calendar;
  // Spark compares these versions as text too.
  const std::string version = footer.Get(kSparkVersionKey).ValueOr(kGregorianSparkVersion);
  calendar.dates_ = version < "3.0.0" || footer.Contains(kLegacyDatesKey);
  const bool legacy_int96 = version < "3.1.0" || footer.Contains(kLegacyInt96Key);
  calendar.timestamps_ = has_int96 ? legacy_int96 : calendar.dates_;
  calendar.zone_ = footer.Get(kWriterZoneKey).ValueOr("UTC");
  return calendar.dates_ || calendar.timestamps_ ? std::optional(calendar) : std::nullopt;
}

bool JulianCalendar::DependsOn(std::string_view key) {
  return key == kSparkVersionKey || key == kLegacyDatesKey || key == kLegacyInt96Key || key == kWriterZoneKey;
}

bool JulianCalendar::Affects(const Field& column) {
  const Type& type = column.type;
  return type.kind == Type::kDate || type.kind == Type::kTimestamp ||
         std::ranges::any_of(type.fields, Affects);
}

Batch JulianCalendar::CorrectDates(const Batch& batch) const {
  if (!dates_) return batch;
  return MapLeaves(batch, arrow::Type::DATE32,
                   [](const ArrayDataPtr& days) { return Mapped<std::int32_t>(days, RebaseDay); });
}

Batch JulianCalendar::CorrectTimestamps(const Batch& batch) const {
  if (!timestamps_) return batch;
  const bool is_utc = Zone::Find(zone_).value_or(Zone()).name() == "UTC";
  const auto rebase = [&](std::int64_t micros) {
    const std::int64_t day = FloorDivide(micros, kMicrosPerDay);
    if (day < kFirstDayOf1900 && !is_utc) {
      throw Error(ErrorCode::kUnsupported,
                  Format("it holds a timestamp before 1900 in Spark's legacy calendar, written in {}", zone_),
                  "rewrite it in Spark with spark.sql.parquet.int96RebaseModeInWrite and "
                  "spark.sql.parquet.datetimeRebaseModeInWrite set to CORRECTED");
    }
    return micros + (RebaseDay(day) - day) * kMicrosPerDay;
  };
  return MapLeaves(batch, arrow::Type::TIMESTAMP, [&](const ArrayDataPtr& times) {
    // Spark never rebases timestamp_ntz.
    const bool is_local = static_cast<const arrow::TimestampType&>(*times->type).timezone().empty();
    return is_local ? times : Mapped<std::int64_t>(times, rebase);
  });
}

}  // namespace upriver
