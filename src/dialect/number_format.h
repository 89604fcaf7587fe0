#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/schema.h"

namespace upriver::dialect {

/// A format of `to_char` and `to_number`, such as `S$9,990.00`. In any letter case, it is
///
///     [S | MI] [$] [0 and 9, with , or G between them] [. | D] [0 and 9] [S | MI | PR]
class NumberFormat {
 public:
  /// Throws if the text is no such format.
  explicit NumberFormat(std::string_view format);

  /// The decimal that has the format's digits. Throws if they are more than 38.
  Type DecimalType() const;
  /// From a number such as "-12.50". If the format lacks room for one of its digits, each digit is a #.
  std::string Print(std::string_view number) const;
  /// The reverse. Nothing if the text does not fit the format.
  std::optional<std::string> Read(std::string_view text) const;

 private:
  enum class Sign { kNone, kPlusOrMinus, kMinus, kBrackets };
  struct Group {
    std::size_t digits;
    bool is_padded;  ///< With zeros. A group that starts with a 0 is, and its input must have all its digits.
  };

  std::size_t WholeDigits() const;
  static bool TakeGroups(std::string_view& text, const std::vector<Group>& groups, std::string& digits);

  Sign leading_sign_ = Sign::kNone;
  bool has_dollar_ = false;
  std::vector<Group> whole_;
  bool has_point_ = false;
  std::size_t fraction_digits_ = 0;
  Sign trailing_sign_ = Sign::kNone;
};

/// A number such as 6e-9 with its point moved instead, and any other text as it is. DuckDB's cast of text to
/// a decimal rounds by the wrong digit if there is an exponent, and makes that number 0.01.
std::string WithoutExponent(std::string_view text);

}  // namespace upriver::dialect
