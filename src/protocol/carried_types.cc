#include "protocol/carried_types.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/text.h"
#include "protocol/value.h"

namespace upriver {
namespace {

struct IntervalField {
  std::string_view name;
  std::int64_t size;  ///< In months or microseconds.
  char separator;     ///< What stands before it in a literal, unless it comes first.
};
using IntervalFields = std::span<const IntervalField>;

constexpr auto kYearToMonth = std::to_array<IntervalField>({{"year", 12, ' '}, {"month", 1, '-'}});
constexpr auto kDayToSecond = std::to_array<IntervalField>({{"day", kMicrosPerDay, ' '},
                                                            {"hour", 3600 * kMicrosPerSecond, ' '},
                                                            {"minute", 60 * kMicrosPerSecond, ':'},
                                                            {"second", kMicrosPerSecond, ':'}});
constexpr std::string_view kIntervalWord = "interval ";
constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::size_t kMicrosecondDigits = 6;

/// The part of `family` that text such as "day" or "hour to second" names. Empty if it names none.
IntervalFields FieldsNamed(std::string_view text, IntervalFields family) {
  const std::size_t to = text.find(" to ");
  const auto first = std::ranges::find(family, text.substr(0, to), &IntervalField::name);
  if (first == family.end()) return {};
  if (to == std::string_view::npos) return {first, first + 1};
  const auto last = std::ranges::find(first + 1, family.end(), text.substr(to + 4), &IntervalField::name);
  return last == family.end() ? IntervalFields() : IntervalFields(first, last + 1);
}

IntervalFields FamilyOf(const Type& interval) {
  if (CarriedBy(interval) == Carried::kMonths) return kYearToMonth;
  return kDayToSecond;
}

Carried CarriedNamed(std::string_view name) {
  const auto has_parameters = [&](std::string_view start) {
    const auto is_plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || std::string_view("_:-, ").find(c) != std::string_view::npos;
    };
    return name.starts_with(start) && name.ends_with(')') &&
           std::ranges::all_of(name.substr(start.size(), name.size() - start.size() - 1), is_plain);
  };
  if (name == "timestamp_nanos") return Carried::kNanoseconds;
  if (name == "timestamp_nanos_ntz") return Carried::kLocalNanoseconds;
  if (name == "geometry" || has_parameters("geometry(")) return Carried::kGeometry;
  if (name == "geography" || has_parameters("geography(")) return Carried::kGeography;
  if (!name.starts_with(kIntervalWord)) return Carried::kNothing;
  name.remove_prefix(kIntervalWord.size());
  if (!FieldsNamed(name, kYearToMonth).empty()) return Carried::kMonths;
  return FieldsNamed(name, kDayToSecond).empty() ? Carried::kNothing : Carried::kMicroseconds;
}

bool TakeCharacter(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

std::string TakeDecimalDigits(std::string_view& text) {
  std::string digits(text.substr(0, text.find_first_not_of(kDecimalDigits)));
  text.remove_prefix(digits.size());
  return digits;
}

/// What stands between the quotes of a literal with these fields, such as "-7 12:34:56.5".
std::optional<Int128> ParseIntervalCounts(std::string_view text, IntervalFields fields) {
  const bool is_negative = TakeCharacter(text, '-');
  if (!is_negative) TakeCharacter(text, '+');
  Int128 total = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i > 0 && !TakeCharacter(text, fields[i].separator)) return std::nullopt;
    const auto count = ParseInt(TakeDecimalDigits(text));
    if (!count || (i > 0 && *count >= fields[i - 1].size / fields[i].size)) return std::nullopt;
    total += Int128{*count} * fields[i].size;
  }
  if (fields.back().size == kMicrosPerSecond && TakeCharacter(text, '.')) {
    std::string fraction = TakeDecimalDigits(text);
    if (fraction.empty() || fraction.size() > kMicrosecondDigits) return std::nullopt;
    fraction.resize(kMicrosecondDigits, '0');
    total += ParseInt(fraction).value_or(0);
  }
  if (!text.empty()) return std::nullopt;
  return is_negative ? -total : total;
}

/// "INTERVAL '1-6' YEAR TO MONTH", with any fields of the family.
std::optional<Int128> ParseIntervalLiteral(std::string_view text, IntervalFields family) {
  const std::vector<std::string> parts = Split(Lower(text), '\'');
  if (parts.size() != 3 || !parts[0].starts_with(kIntervalWord)) return std::nullopt;
  const std::string_view sign = Trim(std::string_view(parts[0]).substr(kIntervalWord.size()));
  const IntervalFields fields = FieldsNamed(Trim(parts[2]), family);
  if (fields.empty() || !(sign.empty() || sign == "-" || sign == "+")) return std::nullopt;
  const auto total = ParseIntervalCounts(parts[1], fields);
  if (!total) return std::nullopt;
  return sign == "-" ? -*total : *total;
}

std::string IntervalLiteral(std::int64_t value, const Type& type) {
  // Spark reads a partition value only in the column's own fields.
  const IntervalFields family = FamilyOf(type);
  IntervalFields fields =
      FieldsNamed(std::string_view(type.verbatim.name).substr(kIntervalWord.size()), family);
  if (fields.back().size != family.back().size && value % fields.back().size != 0) fields = family;

  Int128 rest = value < 0 ? -Int128{value} : Int128{value};
  std::string counts = value < 0 ? "-" : "";
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i > 0) counts += fields[i].separator;
    const bool is_time_of_day = fields[i].size >= kMicrosPerSecond && fields[i].size < kMicrosPerDay;
    counts += Format("{:0{}}", static_cast<std::int64_t>(rest / fields[i].size), is_time_of_day ? 2 : 1);
    rest %= fields[i].size;
  }
  if (rest != 0) {
    counts += Format(".{:06}", static_cast<std::int64_t>(rest));
    counts.erase(counts.find_last_not_of('0') + 1);
  }
  std::string names = Upper(fields.front().name);
  if (fields.size() > 1) names += " TO " + Upper(fields.back().name);
  return Format("INTERVAL '{}' {}", counts, names);
}

/// The last three of nine decimals are taken out, and the rest is read as any other timestamp.
std::optional<Int128> ParseNanosecondTime(std::string text, const Type& type, const Zone& zone) {
  std::string finer;
  if (const std::size_t point = text.find('.'); point != std::string::npos) {
    const std::size_t start = point + 1 + kMicrosecondDigits;
    const std::size_t end = std::min(text.find_first_not_of(kDecimalDigits, point + 1), text.size());
    if (end > start) {
      finer = text.substr(start, end - start);
      text.erase(start, end - start);
    }
  }
  const auto micros =
      CarriedBy(type) == Carried::kNanoseconds ? ParseTimestamp(text, zone) : ParseLocalTime(text);
  if (!micros || finer.size() > 3) return std::nullopt;
  finer.resize(3, '0');
  return Int128{*micros} * 1000 + ParseInt(finer).value_or(0);
}

std::string NanosecondTimeText(std::int64_t nanos, const Type& type) {
  constexpr std::int64_t kNanosPerSecond = 1000 * kMicrosPerSecond;
  std::string text = FormatTimestamp(FloorDivide(nanos, kNanosPerSecond) * kMicrosPerSecond, nullptr);
  text.resize(text.find('.'));
  text += Format(".{:09}", (nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond);
  if (CarriedBy(type) == Carried::kNanoseconds) return text + 'Z';
  text[text.find('T')] = ' ';
  return text;
}

}  // namespace

std::optional<Type::Kind> CarrierOf(std::string_view name) {
  switch (CarriedNamed(name)) {
    case Carried::kNothing:
      return std::nullopt;
    case Carried::kMonths:
      return Type::kInteger;
    case Carried::kGeometry:
    case Carried::kGeography:
      return Type::kBinary;
    default:
      return Type::kLong;
  }
}

Carried CarriedBy(const Type& type) {
  const std::string& name = type.verbatim.name;
  return !name.empty() && CarrierOf(name) == type.kind ? CarriedNamed(name) : Carried::kNothing;
}

bool IsCarriedInterval(const Type& type) {
  const Carried carried = CarriedBy(type);
  return carried == Carried::kMonths || carried == Carried::kMicroseconds;
}

bool IsNanosecondTime(const Type& type) {
  const Carried carried = CarriedBy(type);
  return carried == Carried::kNanoseconds || carried == Carried::kLocalNanoseconds;
}

bool IsGeospatial(const Type& type) { return type.kind == Type::kBinary && IsCarried(type); }

bool AnyType(const Type& type, bool (*test)(const Type&)) {
  return test(type) || AnyField(type, [&](const Field& field) { return test(field.type); });
}

std::string_view CarriedForm(const Type& type) {
  if (IsGeospatial(type)) return "well-known binary (WKB)";
  if (IsNanosecondTime(type)) return "a number of nanoseconds since 1970";
  return CarriedBy(type) == Carried::kMonths ? "a number of months" : "a number of microseconds";
}

std::optional<std::int64_t> ParseCarriedValue(std::string_view text, const Type& type, const Zone& zone) {
  text = Trim(text);
  const auto value = IsNanosecondTime(type) ? ParseNanosecondTime(std::string(text), type, zone)
                                            : ParseIntervalLiteral(text, FamilyOf(type));
  const Int128 most = type.kind == Type::kInteger ? INT32_MAX : INT64_MAX;
  if (!value || *value > most || *value < -most - 1) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::string CarriedValueText(std::int64_t value, const Type& type) {
  return IsNanosecondTime(type) ? NanosecondTimeText(value, type) : IntervalLiteral(value, type);
}

}  // namespace upriver
