#include "protocol/julian_calendar.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/util/key_value_metadata.h>

#include "base/status.h"
#include "base/text.h"
#include "base/time.h"

namespace upriver {
namespace {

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

template <typename T, typename Change>
std::shared_ptr<arrow::ArrayData> Mapped(const std::shared_ptr<arrow::ArrayData>& data,
                                         const Change& change) {
  const auto out = data->Copy();
  out->buffers[1] = Unwrap(data->buffers[1]->CopySlice(0, data->buffers[1]->size()));
  T* values = out->GetMutableValues<T>(1);
  for (std::int64_t i = 0; i < out->length; ++i) {
    if (out->IsValid(i)) values[i] = static_cast<T>(change(values[i]));
  }
  return out;
}

}  // namespace

std::optional<JulianCalendar> JulianCalendar::Of(const arrow::KeyValueMetadata& footer, bool has_int96) {
  JulianCalendar calendar;
  calendar.dates_ = footer.Contains("org.apache.spark.legacyDateTime");
  calendar.timestamps_ = has_int96 ? footer.Contains("org.apache.spark.legacyINT96") : calendar.dates_;
  calendar.int96_ = has_int96;
  calendar.zone_ = footer.Get("org.apache.spark.timeZone").ValueOr("UTC");
  return calendar.dates_ || calendar.timestamps_ ? std::optional(calendar) : std::nullopt;
}

std::shared_ptr<arrow::ArrayData> JulianCalendar::Rebase(
    const std::shared_ptr<arrow::ArrayData>& data) const {
  if (data->length == 0) return data;
  if (data->type->id() == arrow::Type::DATE32 && dates_) return Mapped<std::int32_t>(data, RebaseDay);
  if (data->type->id() == arrow::Type::TIMESTAMP && timestamps_) {
    const auto& type = static_cast<const arrow::TimestampType&>(*data->type);
    const std::int64_t per_day = type.unit() == arrow::TimeUnit::MILLI ? kMicrosPerDay / 1000 : kMicrosPerDay;
    // Spark never rebases timestamp_ntz, which has no zone here; nor has INT96, which it does rebase.
    if (type.timezone().empty() && !int96_) return data;
    const bool utc = Zone::Find(zone_).value_or(Zone()).name() == "UTC";
    return Mapped<std::int64_t>(data, [&](std::int64_t time) {
      const std::int64_t day = FloorDivide(time, per_day);
      if (day < kFirstDayOf1900 && !utc) {
        throw Error(
            ErrorCode::kUnsupported,
            Format("it holds a timestamp before 1900 in Spark's legacy calendar, written in {}", zone_),
            "rewrite it in Spark with spark.sql.parquet.int96RebaseModeInWrite and "
            "spark.sql.parquet.datetimeRebaseModeInWrite set to CORRECTED");
      }
      return time + (RebaseDay(day) - day) * per_day;
    });
  }
  const auto out = data->Copy();
  for (auto& child : out->child_data) child = Rebase(child);
  return out;
}

Batch JulianCalendar::ToGregorian(const Batch& batch) const {
  arrow::ArrayDataVector columns = batch->column_data();
  for (auto& column : columns) column = Rebase(column);
  return arrow::RecordBatch::Make(batch->schema(), batch->num_rows(), std::move(columns));
}

}  // namespace upriver
