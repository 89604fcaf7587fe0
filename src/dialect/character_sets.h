#pragma once

#include <bitset>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The character classes of Java's regular expressions.

namespace upriver::dialect {

/// Consumes one character of UTF-8 text, which must not be empty. A stray byte reads as U+FFFD.
char32_t TakeCharacter(std::string_view& text);
void AppendCharacter(char32_t character, std::string& text);

class CharacterSet {
 public:
  static constexpr char32_t kAsciiCount = 128;

  /// Empty.
  CharacterSet() = default;
  static CharacterSet Range(char32_t first, char32_t last);
  /// From the first and last character of each range in turn, as in U"azAZ".
  static CharacterSet Ranges(std::u32string_view ends);
  static CharacterSet Union(std::vector<CharacterSet> parts);
  static CharacterSet Intersection(std::vector<CharacterSet> parts);
  /// The set that `\d`, `\S` or one of their relatives stands for, by its letter.
  static std::optional<CharacterSet> OfEscape(char32_t letter);
  /// The set that `\p{name}` stands for, if it is a POSIX class or a general category of Unicode.
  static std::optional<CharacterSet> OfProperty(std::string_view name, bool ignores_case);

  CharacterSet Complement() const;
  /// With both cases of each ASCII letter. Java folds no other letters unless it is asked to.
  CharacterSet InEitherCase() const;

  bool Contains(char32_t character) const {
    return character < kAsciiCount ? ascii_[character] : beyond_ascii_ && beyond_ascii_(character);
  }

 private:
  static CharacterSet Where(std::function<bool(char32_t)> test);

  std::bitset<kAsciiCount> ascii_;
  std::function<bool(char32_t)> beyond_ascii_;  ///< Unset if the set holds only ASCII.
};

}  // namespace upriver::dialect
