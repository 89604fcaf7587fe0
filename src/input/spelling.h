#pragma once

#include <string>
#include <string_view>

#include "protocol/schema.h"

// The ways in which people write values, each rewritten to the one way that `ParseValue` reads.

namespace upriver::input {

/// Bits, so that a set of them is what a column may still be.
enum Spelling : unsigned {
  kBoolean = 1,
  kPoint = 2,       ///< 1,234.5
  kComma = 4,       ///< 1.234,5
  kGivenDate = 8,   ///< As `--date-format` says. Each kind of date may have a time after it.
  kYearFirst = 16,  ///< 2026-08-31, and also 31 Aug 2026
  kDayFirst = 32,   ///< 31/08/2026
  kMonthFirst = 64,
};
constexpr unsigned kNumbers = kPoint | kComma;
constexpr unsigned kDates = kGivenDate | kYearFirst | kDayFirst | kMonthFirst;

/// False if `text`, which is trimmed, is not so spelled. Else `out` is "true", "-1234.5e6" or ISO 8601.
bool Respell(std::string_view text, Spelling spelling, const std::string& date_format, std::string& out);
/// A format for `strptime`, from one of those or from a pattern of Spark's such as dd/MM/yyyy.
std::string DateFormatOf(const std::string& given);

/// What exports write for NULL in a column that is not text.
bool IsNullWord(std::string_view text);
/// Whether it is a number, a date or a boolean in any spelling.
bool LooksLikeValue(std::string_view text);

/// Whether the nearest float or double, printed to as many digits as the number has, gives those digits.
bool KeepsDigits(std::string_view number, Type::Kind kind);

}  // namespace upriver::input
