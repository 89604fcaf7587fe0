#pragma once

#include <arrow/type_fwd.h>

#include <optional>

#include "base/stream.h"
#include "protocol/schema.h"

namespace upriver {

/// The footer key by which Spark tells the calendar of a file. Without it, Spark 3 refuses to read old dates.
inline const std::string kSparkVersionKey = "org.apache.spark.version";
/// What we write there: a version from which on dates and all timestamps are Gregorian.
inline const std::string kGregorianSparkVersion = "3.1.0";

/// Spark in its LEGACY mode, the default on Databricks, stores days before 1582-10-15 by the Julian calendar
/// and says so in the footer, as does every Spark before 3.0 by its version. Read as they stand, they are up
/// to ten days off: 0001-01-01 becomes 0000-12-30.
class JulianCalendar {
 public:
  /// Nothing for a file that needs no correction.
  static std::optional<JulianCalendar> Of(const arrow::KeyValueMetadata& footer, bool has_int96);
  /// Whether `Of` looks at this key of the footer.
  static bool DependsOn(std::string_view key);
  /// Whether the column's bytes may mean something else in the other calendar.
  static bool Affects(const Field& column);

  /// Takes columns as the file stores them.
  Batch CorrectDates(const Batch& batch) const;
  /// Takes columns in the table's types, which tell a timestamp from a timestamp_ntz. Throws kUnsupported on
  /// a timestamp before 1900 written outside UTC, which only Java's old zone rules fix.
  Batch CorrectTimestamps(const Batch& batch) const;

 private:
  bool dates_ = false;
  bool timestamps_ = false;

  std::string zone_;
};

}  // namespace upriver
