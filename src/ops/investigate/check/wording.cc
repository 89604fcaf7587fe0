#include "ops/investigate/check/wording.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/value_text.h"
#include "compare/row_codec.h"

namespace upriver::anomaly {
namespace {

std::string MeasureText(Metric metric, const Measure& measure, double value, const Zone& zone) {
  if (IsShare(metric)) return ShareText(value);
  if (!measure.is_time()) return NumberText(value);
  constexpr double kFurthestDays = 1e8;
  const double days = std::clamp(value, -kFurthestDays, kFurthestDays);
  if (measure.type == Type::kDate) return FormatDate(std::llround(days));
  return FormatTimestamp(std::llround(days * 86'400) * kMicrosPerSecond,
                         measure.type == Type::kTimestamp ? &zone : nullptr);
}

std::string QuotedValue(const std::string& value) { return JsonString(Abbreviate(value, 40)); }

std::string Statement(const Subject& subject, const Measure& measure, const std::string& observed) {
  const std::string column = Format("`{}`", subject.column);
  std::string rows = "the rows written";
  if (subject.part == Part::kInserted) rows = "the new rows";
  if (subject.part == Part::kUpdated) rows = "the updated rows";
  const auto share = [&](const std::string& what) {
    return Format("{} {} in {} of {}", column, what, observed, rows);
  };
  switch (subject.metric) {
    case Metric::kRowsInserted:
      return Format("{} rows were added", observed);
    case Metric::kRowsUpdated:
      return Format("{} rows were updated", observed);
    case Metric::kRowsDeleted:
      return Format("{} rows were removed", observed);
    case Metric::kRowsChanged:
      return Format("{} rows differ from the version before", observed);
    case Metric::kCellsChanged:
      return Format("{} changed in {} rows", column, observed);
    case Metric::kRepeatShare:
      return Format("{} rows, {} of those written, duplicate {}",
                    NumberText(std::round(measure.value * measure.rows)), observed,
                    subject.column.empty() ? "another row" : "another row's " + column);
    case Metric::kNullShare:
      return share(subject.part == Part::kFiles ? "is NULL" : "is NULL or not a number");
    case Metric::kInfiniteShare:
      return share("is infinite");
    case Metric::kNotDateShare:
      return share(Format("has text that is no ISO date, such as {},", QuotedValue(measure.example)));
    case Metric::kNonAsciiShare:
      return share("has characters beyond ASCII");
    case Metric::kZeroShare:
      return share("is zero");
    case Metric::kNegativeShare:
      return share("is negative");
    case Metric::kBlankShare:
      return share("is empty or has spaces around it");
    case Metric::kNewValueShare:
      return share(Format("has a new value, such as {},", QuotedValue(measure.example)));
    case Metric::kValueShare:
      return share("is " + QuotedValue(subject.value));
    case Metric::kCommonestShare:
      return share(measure.example.empty() ? "has one and the same value"
                                           : "is " + QuotedValue(measure.example));
    case Metric::kUpperCaseShare:
      return share("is all capitals");
    case Metric::kWholeShare:
      return share("is a whole number");
    case Metric::kFactor:
      return Format("{} was multiplied by about {} in {}", column, observed, rows);
    case Metric::kMedian:
      return Format("the median of {} in {} is {}", column, rows, observed);
    case Metric::kLength:
      return Format("{} is {} bytes long on average in {}", column, observed, rows);
    case Metric::kMax:
      return Format("the highest {} in {} is {}", column, rows, observed);
    case Metric::kMin:
      return Format("the lowest {} in {} is {}", column, rows, observed);
  }
  return observed;
}

}  // namespace

std::string NumberText(double number) {
  const double size = std::abs(number);
  if (size >= 1e15 || (size < 100 && number != std::round(number))) return Format("{:.3g}", number);
  std::string digits = Format("{:.0f}", size);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return number < 0 ? "-" + digits : digits;
}

std::string ShareText(double share) {
  const bool is_near_end = (share > 0 && share < 0.1) || (share > 0.99 && share < 1);
  return is_near_end ? Format("{:.{}g}%", 100 * share, share < 0.1 ? 2 : 4) : Format("{:.0f}%", 100 * share);
}

std::string PauseText(double days) {
  const auto tenths = [](double number) { return NumberText(std::round(10 * number) / 10); };
  if (days >= 2) return tenths(days) + " days";
  if (days >= 2.0 / 24) return tenths(days * 24) + " hours";
  return tenths(days * 24 * 60) + " minutes";
}

Finding Describe(const Subject& subject, const Measure& measure, const Deviation& deviation,
                 const Zone& zone) {
  const auto text = [&](double value) { return MeasureText(subject.metric, measure, value, zone); };
  Finding finding{subject.column, "", text(measure.value), text(deviation.high)};
  if (subject.metric == Metric::kCommonestShare && subject.part == Part::kFiles) {
    finding.usual = "its values differ";
  } else if (deviation.was_rising) {
    finding.usual = "a little above " + finding.usual;
  } else if (text(deviation.low) != finding.usual) {
    finding.usual = Format("{} to {}", text(deviation.low), finding.usual);
  }
  finding.sentence =
      Format("{}; {} {}", Statement(subject, measure, finding.observed),
             deviation.was_rising ? "it has been rising, and should be" : "usually", finding.usual);
  if (deviation.is_for_time_of_day) finding.sentence += " at this time of day";
  return finding;
}

}  // namespace upriver::anomaly
