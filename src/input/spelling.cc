#include "input/spelling.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <limits>

#include "base/text.h"
#include "base/time.h"
#include "upriver/error.h"

namespace upriver::input {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::string_view TakeDigits(std::string_view& text) {
  std::size_t size = 0;
  while (size < text.size() && IsDigit(text[size])) ++size;
  const std::string_view digits = text.substr(0, size);
  text.remove_prefix(size);
  return digits;
}

bool Take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

bool RespellNumber(std::string_view text, std::string_view mark, std::string_view separator,
                   std::string& out) {
  if (Take(text, "-") || Take(text, "\u2212")) {
    out += '-';
  } else {
    Take(text, "+");
  }
  const std::string_view first = TakeDigits(text);
  out += first;
  if (first.empty() && !text.starts_with(mark)) {
    out += text;
    return text == "NaN" || text == "nan" || text == "Infinity" || text == "inf" || text == "Inf";
  }
  const bool may_group = !first.empty() && first.size() <= 3 && first[0] != '0';
  while (may_group && !text.empty() &&
         (Take(text, separator) || Take(text, "\u00a0") || Take(text, "\u202f"))) {
    const std::string_view group = TakeDigits(text);
    if (group.size() != 3) return false;
    out += group;
  }
  if (Take(text, mark)) {
    const std::string_view fraction = TakeDigits(text);
    if (fraction.empty()) return false;
    out += '.';
    out += fraction;
  }
  if (Take(text, "e") || Take(text, "E")) {
    out += 'e';
    if (text.starts_with('-') || text.starts_with('+')) {
      out += text[0];
      text.remove_prefix(1);
    }
    const std::string_view exponent = TakeDigits(text);
    if (exponent.empty()) return false;
    out += exponent;
  }
  return text.empty();
}

/// What follows a date: nothing, or a time of 12 or 24 hours and perhaps a zone.
bool AppendTime(std::string_view text, std::string& out) {
  if (text.empty()) return true;
  if (!Take(text, " ") && !Take(text, "T") && !Take(text, ", ")) return false;
  const std::string_view hour = TakeDigits(text);
  if (hour.empty() || hour.size() > 2 || !text.starts_with(':')) return false;
  const std::string_view half = text.substr(std::max<std::size_t>(text.size(), 2) - 2);
  if (!EqualsIgnoreCase(half, "am") && !EqualsIgnoreCase(half, "pm")) {
    out += ' ';
    out += hour;
    out += text;
    return true;
  }
  const std::int64_t hours = ParseInt(hour).value_or(0);
  out += Format(" {}{}", hours % 12 + (EqualsIgnoreCase(half, "pm") ? 12 : 0),
                Trim(text.substr(0, text.size() - 2)));
  return hours <= 12;
}

bool RespellDate(std::string_view text, Spelling spelling, std::string& out) {
  const std::string_view first = TakeDigits(text);
  const std::string_view separator = text.substr(0, 1);
  if (separator != "-" && separator != "/" && separator != ".") return false;
  text.remove_prefix(1);
  const std::string_view second = TakeDigits(text);
  if (!Take(text, separator)) return false;
  const std::string_view third = TakeDigits(text);
  std::array parts = {first, second, third};
  if (spelling == kDayFirst) parts = {third, second, first};
  if (spelling == kMonthFirst) parts = {third, first, second};
  const auto [year, month, day] = parts;
  out.append(year).append("-").append(month).append("-").append(day);
  return year.size() == 4 && AppendTime(text, out);
}

bool RespellGivenDate(const std::string& text, const std::string& format, std::string& out) {
  std::tm time{.tm_hour = -1, .tm_mday = 1};
  const char* rest = format.empty() ? nullptr : strptime(text.c_str(), format.c_str(), &time);
  // strptime takes "26" for %Y as the year 26.
  if (rest == nullptr || time.tm_year + 1900 < 100) return false;
  out = Format("{:04}-{}-{}", time.tm_year + 1900, time.tm_mon + 1, time.tm_mday);
  if (time.tm_hour < 0) return AppendTime(rest, out);
  out += Format(" {}:{}:{}{}", time.tm_hour, time.tm_min, time.tm_sec, rest);
  return true;
}

/// 31 Aug 2026, August 31, 2026 and the like, which leave no doubt.
bool RespellNamedMonth(std::string_view text, std::string& out) {
  if (text.find_first_of("ADFJMNOS") == std::string_view::npos) return false;
  return std::ranges::any_of(
      std::array{"%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"},
      [&](const char* format) { return RespellGivenDate(std::string(text), format, out); });
}

/// Without the zeros at either end.
std::string SignificantDigits(std::string_view number) {
  std::string digits;
  for (const char c : number.substr(0, number.find('e'))) {
    if (IsDigit(c) && (c != '0' || !digits.empty())) digits += c;
  }
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits;
}

template <typename Real>
bool KeepsDigitsAs(std::string_view number) {
  if (number.size() <= std::numeric_limits<Real>::digits10 && number.find('e') == std::string_view::npos) {
    return true;
  }
  Real value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec != std::errc()) return false;
  const std::string digits = SignificantDigits(number);
  if (digits.empty()) return true;
  std::array<char, 64> printed{};
  const auto [end, error] = std::to_chars(printed.begin(), printed.end(), value,
                                          std::chars_format::scientific, static_cast<int>(digits.size()) - 1);
  if (error == std::errc() && SignificantDigits({printed.begin(), end}) == digits) return true;
  // Beside a power of two, the shortest spelling is not always the nearest.
  const char* shortest =
      std::to_chars(printed.begin(), printed.end(), value, std::chars_format::scientific).ptr;
  return SignificantDigits({printed.cbegin(), shortest}) == digits;
}

}  // namespace

bool Respell(std::string_view text, Spelling spelling, const std::string& date_format, std::string& out) {
  out.clear();
  if (spelling == kPoint) return RespellNumber(text, ".", ",", out);
  if (spelling == kComma) return RespellNumber(text, ",", ".", out);
  if (spelling == kBoolean) {
    out = Lower(text);
    return out == "true" || out == "false";
  }
  const bool matches = spelling == kGivenDate ? RespellGivenDate(std::string(text), date_format, out)
                                              : RespellDate(text, spelling, out);
  return (matches || (spelling == kYearFirst && RespellNamedMonth(text, out))) &&
         ParseTimestamp(out, Zone()).has_value();
}

std::string DateFormatOf(const std::string& given) {
  constexpr std::array<std::pair<std::string_view, const char*>, 17> kPatterns = {{{"yyyy", "%Y"},
                                                                                   {"YYYY", "%Y"},
                                                                                   {"yy", "%y"},
                                                                                   {"MMMM", "%B"},
                                                                                   {"MMM", "%b"},
                                                                                   {"MM", "%m"},
                                                                                   {"M", "%m"},
                                                                                   {"dd", "%d"},
                                                                                   {"DD", "%d"},
                                                                                   {"d", "%d"},
                                                                                   {"HH", "%H"},
                                                                                   {"H", "%H"},
                                                                                   {"hh", "%I"},
                                                                                   {"mm", "%M"},
                                                                                   {"ss", "%S"},
                                                                                   {"a", "%p"},
                                                                                   {"'", ""}}};
  std::string format = given;
  if (given.find('%') == std::string::npos) {
    format.clear();
    for (std::string_view rest = given; !rest.empty();) {
      const auto* found =
          std::ranges::find_if(kPatterns, [&](const auto& at) { return Take(rest, at.first); });
      if (found != kPatterns.end()) {
        format += found->second;
      } else {
        format += rest.front();
        rest.remove_prefix(1);
      }
    }
  }
  // Fractions and zones are read from what the format leaves over; strptime would drop them.
  for (const std::string_view ending : {"%z", "%Z", "XXX", " ", ".%f", ".SSSSSS", ".SSS"}) {
    if (format.ends_with(ending)) format.resize(format.size() - ending.size());
  }
  const auto has = [&](std::string_view letters) {
    return std::ranges::any_of(letters,
                               [&](char c) { return format.find(std::string{'%', c}) != std::string::npos; });
  };
  if (given.empty() || (has("YyFD") && has("mbBFD") && !has("zZ"))) return format;
  throw Error(ErrorCode::kInvalidArgument, Format("--date-format cannot be '{}'", given),
              "give one with a year and a month, such as %d/%m/%Y or dd/MM/yyyy");
}

bool IsNullWord(std::string_view text) {
  constexpr std::array<std::string_view, 8> kWords = {"", "NULL", "null", "NA", "N/A", "n/a", "#N/A", "\\N"};
  return text.empty() || (!IsDigit(text[0]) && std::ranges::find(kWords, text) != kWords.end());
}

bool LooksLikeValue(std::string_view text) {
  std::string out;
  return std::ranges::any_of(std::array{kBoolean, kPoint, kComma, kYearFirst, kDayFirst, kMonthFirst},
                             [&](Spelling spelling) { return Respell(text, spelling, "", out); });
}

bool KeepsDigits(std::string_view number, Type::Kind kind) {
  return kind == Type::kFloat ? KeepsDigitsAs<float>(number) : KeepsDigitsAs<double>(number);
}

}  // namespace upriver::input
