#pragma once

#include <arrow/type_fwd.h>

#include <optional>

#include "base/stream.h"

namespace upriver {

/// Spark in its LEGACY mode, the default on Databricks, stores days before 1582-10-15 by the Julian calendar
/// and says so in the footer. Read as they stand, they are up to ten days off: 0001-01-01 becomes 0000-12-30.
class JulianCalendar {
 public:
  /// Nothing for a file that needs no correction.
  static std::optional<JulianCalendar> Of(const arrow::KeyValueMetadata& footer, bool has_int96);

  /// Throws kUnsupported on a timestamp before 1900 written outside UTC, which only Java's old zone rules
  /// fix.
  Batch ToGregorian(const Batch& batch) const;

 private:
  std::shared_ptr<arrow::ArrayData> Rebase(const std::shared_ptr<arrow::ArrayData>& data) const;

  bool dates_ = false;
  bool timestamps_ = false;
  bool int96_ = false;
  std::string zone_;
};

}  // namespace upriver
