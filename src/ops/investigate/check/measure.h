#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "protocol/table_definition.h"
#include "protocol/value.h"

namespace upriver::anomaly {

/// Of two findings on one column, the one that comes first here usually explains the other.
enum class Metric {
  // Counts of rows.
  kRowsInserted,
  kRowsUpdated,
  kRowsDeleted,
  kRowsChanged,  ///< Those that an overwrite really changed.
  kCellsChanged,
  // Shares of rows.
  kRepeatShare,
  kNullShare,
  kInfiniteShare,
  kZeroShare,
  kNegativeShare,
  kBlankShare,
  kNotDateShare,  ///< Of text.
  kNewValueShare,
  kValueShare,
  kCommonestShare,
  kUpperCaseShare,
  kNonAsciiShare,
  kWholeShare,
  // Levels.
  kFactor,  ///< The median of an updated number over what it was.
  kMedian,
  kLength,
  kMax,
  kMin,
};

inline bool IsCount(Metric metric) { return metric <= Metric::kCellsChanged; }
inline bool IsShare(Metric metric) { return !IsCount(metric) && metric < Metric::kFactor; }

/// The values that a measure is of: those of the files that the commit added, of the rows that it inserted,
/// or of the cells that it updated.
enum class Part { kFiles, kInserted, kUpdated };

struct Subject {
  Metric metric = Metric::kRowsInserted;
  std::string column = {};
  Part part = Part::kFiles;
  std::string value = {};  ///< For `kValueShare`.

  auto operator<=>(const Subject&) const = default;
};

struct Measure {
  double value = 0;  ///< A time is in days since 1970.
  double rows = 0;   ///< How many values it sums up.
  double width =
      0;  ///< How far apart those lie: their range for a bound, and their middle half for a median.
  Type::Kind type = Type::kDouble;
  // Whether a deviation that way would be this commit's doing, and worth a finding.
  bool may_rise = true;
  bool may_fall = true;
  bool is_strict = false;    ///< Where a share is usually zero, a single row is enough.
  std::string example = {};  ///< A value to quote.

  bool is_time() const {
    return type == Type::kDate || type == Type::kTimestamp || type == Type::kTimestampNtz;
  }
  bool is_integer() const { return type >= Type::kByte && type <= Type::kLong; }
};

using Measures = std::map<Subject, Measure>;

/// A commit, reduced to what can be compared.
struct Profile {
  Version version = 0;
  Time time;
  std::string kind;  ///< Such as "append" or "MERGE". Empty if it is not one that changes rows.
  std::string writer;
  bool is_overwrite = false;
  bool is_undo = false;
  DefinitionPtr before;
  DefinitionPtr after;
  std::optional<std::int64_t> table_rows;  ///< Before the commit.
  Measures measures;
};

/// Whether the text starts as an ISO date does.
bool IsDateText(const std::string& text);
/// A number, a date or a time on the scale of `Measure::value`. Text that starts with a whole ISO date counts
/// as that date. Nothing for other values, NaN and infinities.
std::optional<double> NumberOf(const Value& value, const Type& type);
/// The `Measure::type` of what `NumberOf` gives.
inline Type::Kind KindOfNumber(const Type& type) {
  return type.kind == Type::kString ? Type::kDate : type.kind;
}

}  // namespace upriver::anomaly
