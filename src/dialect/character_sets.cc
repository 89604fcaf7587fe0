#include "dialect/character_sets.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace upriver::dialect {
namespace {

using namespace std::string_view_literals;

const std::map<char32_t, std::u32string_view> kEscapeRanges = {
    {'d', U"09"},
    {'s', U"\t\r  "},
    {'w', U"09AZaz__"},
    {'h', U"\t\t  \xa0\xa0\x1680\x1680\x180e\x180e\x2000\x200a\x202f\x202f\x205f\x205f\x3000\x3000"},
    {'v', U"\n\r\x85\x85\x2028\x2029"},
};

const std::map<std::string_view, std::u32string_view> kPosixRanges = {
    {"ASCII", U"\0\x7f"sv},
    {"Alnum", U"09AZaz"},
    {"Alpha", U"AZaz"},
    {"Blank", U"\t\t  "},
    {"Digit", U"09"},
    {"Graph", U"!~"},
    {"Lower", U"az"},
    {"Print", U" ~"},
    {"Punct", U"!/:@[`{~"},
    {"Space", U"\t\r  "},
    {"Upper", U"AZ"},
    {"XDigit", U"09AFaf"},
    {"Cntrl", U"\0\x1f\x7f\x7f"sv},
};

constexpr std::string_view kCategoryNames =
    "L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So Z Zs Zl Zp C Cc Cf Cs Co Cn";

bool IsCasedCategory(std::string_view name) { return name == "Lu" || name == "Ll" || name == "Lt"; }

}  // namespace

char32_t TakeCharacter(std::string_view& text) {
  std::int32_t point = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &point);
  text.remove_prefix(length > 0 ? length : 1);
  return length > 0 ? static_cast<char32_t>(point) : U'\xfffd';
}

void AppendCharacter(char32_t character, std::string& text) {
  std::array<std::uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<std::int32_t>(character), bytes.data());
  text.append(bytes.begin(), bytes.begin() + length);
}

CharacterSet CharacterSet::Where(std::function<bool(char32_t)> test) {
  CharacterSet set;
  for (char32_t c = 0; c < kAsciiCount; ++c) set.ascii_[c] = test(c);
  set.beyond_ascii_ = std::move(test);
  return set;
}

CharacterSet CharacterSet::Range(char32_t first, char32_t last) {
  CharacterSet set;
  for (char32_t c = first; c <= last && c < kAsciiCount; ++c) set.ascii_[c] = true;
  if (last >= kAsciiCount) set.beyond_ascii_ = [first, last](char32_t c) { return c >= first && c <= last; };
  return set;
}

CharacterSet CharacterSet::Ranges(std::u32string_view ends) {
  std::vector<CharacterSet> parts;
  for (std::size_t i = 0; i < ends.size(); i += 2) parts.push_back(Range(ends[i], ends[i + 1]));
  return Union(std::move(parts));
}

CharacterSet CharacterSet::Union(std::vector<CharacterSet> parts) {
  CharacterSet set;
  for (const CharacterSet& part : parts) set.ascii_ |= part.ascii_;
  std::erase_if(parts, [](const CharacterSet& part) { return !part.beyond_ascii_; });
  if (parts.empty()) return set;
  set.beyond_ascii_ = [parts = std::move(parts)](char32_t c) {
    return std::ranges::any_of(parts, [c](const CharacterSet& part) { return part.Contains(c); });
  };
  return set;
}

CharacterSet CharacterSet::Intersection(std::vector<CharacterSet> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  return Where([parts = std::move(parts)](char32_t c) {
    return std::ranges::all_of(parts, [c](const CharacterSet& part) { return part.Contains(c); });
  });
}

CharacterSet CharacterSet::Complement() const {
  return Where([set = *this](char32_t c) { return !set.Contains(c); });
}

CharacterSet CharacterSet::InEitherCase() const {
  CharacterSet set = *this;
  for (char32_t lower = 'a', upper = 'A'; lower <= 'z'; ++lower, ++upper) {
    if (ascii_[lower] || ascii_[upper]) set.ascii_.set(lower).set(upper);
  }
  return set;
}

std::optional<CharacterSet> CharacterSet::OfEscape(char32_t letter) {
  const bool is_capital = letter >= 'A' && letter <= 'Z';
  const auto found = kEscapeRanges.find(is_capital ? letter - 'A' + 'a' : letter);
  if (found == kEscapeRanges.end()) return std::nullopt;
  return is_capital ? Ranges(found->second).Complement() : Ranges(found->second);
}

std::optional<CharacterSet> CharacterSet::OfProperty(std::string_view name, bool ignores_case) {
  if (const auto posix = kPosixRanges.find(name); posix != kPosixRanges.end()) {
    return ignores_case ? Ranges(posix->second).InEitherCase() : Ranges(posix->second);
  }
  if (name.starts_with("Is")) name.remove_prefix(2);
  if (std::ranges::count(Split(kCategoryNames, ' '), name) == 0) return std::nullopt;
  const bool any_case = ignores_case && IsCasedCategory(name);
  return Where([wanted = std::string(name), any_case](char32_t c) {
    const std::string_view category = utf8proc_category_string(static_cast<std::int32_t>(c));
    return any_case ? IsCasedCategory(category) : category.starts_with(wanted);
  });
}

}  // namespace upriver::dialect
