#include "dialect/number_format.h"

#include <utf8proc.h>

#include <algorithm>

#include "dialect/character_sets.h"
#include "dialect/expression.h"

namespace upriver::dialect {
namespace {

bool Skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view TakeRun(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

/// A blank for a leading digit that the number lacks. It goes before a sign, which thus stays by the digits.
void AppendBlank(std::string& out) { out.insert(out.find_last_not_of("+-<") + 1, " "); }

/// A sign goes before any blanks at the end.
void AppendSign(std::string& out, char sign) { out.insert(out.find_last_not_of(' ') + 1, 1, sign); }

/// Java would read these as digits or skip them as spaces.
void RefuseOtherScripts(std::string_view text) {
  while (!text.empty()) {
    const char32_t character = TakeCharacter(text);
    if (character < CharacterSet::kAsciiCount) continue;
    const utf8proc_category_t category = utf8proc_category(static_cast<std::int32_t>(character));
    const bool is_space = category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
    const bool keeps_words_together = character == 0xa0 || character == 0x2007 || character == 0x202f;
    if (category == UTF8PROC_CATEGORY_ND || (is_space && !keeps_words_together))
      Unsupported("to_number of digits or spaces beyond ASCII", "change them with translate first");
  }
}

}  // namespace

NumberFormat::NumberFormat(std::string_view format) {
  const std::string capitals = Upper(format);
  std::string_view rest = capitals;
  const auto take_sign = [&] {
    if (Skip(rest, "S")) return Sign::kPlusOrMinus;
    return Skip(rest, "MI") ? Sign::kMinus : Sign::kNone;
  };
  leading_sign_ = take_sign();
  has_dollar_ = Skip(rest, "$");
  std::string whole(TakeRun(rest, "09,G"));
  std::ranges::replace(whole, 'G', ',');
  if (!whole.empty()) {
    for (const std::string& group : Split(whole, ','))
      whole_.push_back({group.size(), group.starts_with('0')});
  }
  has_point_ = Skip(rest, ".") || Skip(rest, "D");
  fraction_digits_ = TakeRun(rest, "09").size();
  trailing_sign_ = Skip(rest, "PR") ? Sign::kBrackets : take_sign();
  const bool repeats_sign = leading_sign_ != Sign::kNone && leading_sign_ == trailing_sign_;
  const bool has_stray_comma = std::ranges::count(whole_, 0U, &Group::digits) > 0;
  if (!rest.empty() || repeats_sign || has_stray_comma || WholeDigits() + fraction_digits_ == 0) {
    throw Problem(
        Format("'{}' is not a format for numbers", format),
        "one has 0 and 9 for digits, and may have commas, a point, a leading $, and a sign as S, MI or "
        "PR, as in 'S$9,990.00'");
  }
}

std::size_t NumberFormat::WholeDigits() const {
  std::size_t digits = 0;
  for (const Group& group : whole_) digits += group.digits;
  return digits;
}

Type NumberFormat::DecimalType() const {
  const std::size_t precision = WholeDigits() + fraction_digits_;
  if (precision > 38) throw Problem("a decimal has at most 38 digits, and this format has more");
  return {Type::kDecimal, static_cast<int>(precision), static_cast<int>(fraction_digits_)};
}

std::string NumberFormat::Print(std::string_view number) const {
  const bool is_negative = Skip(number, "-");
  TakeRun(number, "0");
  std::string whole(TakeRun(number, "0123456789"));
  Skip(number, ".");
  std::string fraction(number.substr(0, number.find_last_not_of('0') + 1));
  if (whole.size() > WholeDigits() || fraction.size() > fraction_digits_) {
    whole.assign(WholeDigits(), '#');
    fraction.assign(fraction_digits_, '#');
  }
  whole.insert(0, WholeDigits() - whole.size(), ' ');
  fraction.resize(fraction_digits_, '0');

  std::string out = is_negative && trailing_sign_ == Sign::kBrackets ? "<" : "";
  const auto append_sign = [&](Sign sign) {
    if (sign == Sign::kNone) return;
    if (is_negative) return AppendSign(out, sign == Sign::kBrackets ? '>' : '-');
    if (sign == Sign::kPlusOrMinus) return AppendSign(out, '+');
    out += sign == Sign::kBrackets ? "  " : " ";
  };
  append_sign(leading_sign_);
  if (has_dollar_) out += '$';
  std::size_t next = 0;
  for (const Group& group : whole_) {
    if (next > 0 && out.back() >= '0' && out.back() <= '9') {
      out += ',';
    } else if (next > 0) {
      AppendBlank(out);
    }
    for (const char digit : whole.substr(next, group.digits)) {
      if (digit == ' ' && !group.is_padded) {
        AppendBlank(out);
      } else {
        out += digit == ' ' ? '0' : digit;
      }
    }
    next += group.digits;
  }
  if (has_point_) {
    if (out.ends_with(' ')) out.back() = '0';
    out += fraction.empty() ? " " : "." + fraction;
  }
  append_sign(trailing_sign_);
  return out;
}

/// Consumes digits, commas and spaces, and appends the digits. False unless they fit the groups, counted from
/// the right.
bool NumberFormat::TakeGroups(std::string_view& text, const std::vector<Group>& groups, std::string& digits) {
  if (groups.empty()) return true;
  std::string run(TakeRun(text, "0123456789, \t\n\v\f\r\x1c\x1d\x1e\x1f"));
  std::erase_if(run, [](char c) { return c <= ' '; });
  std::vector<std::string> found = Split(run, ',');
  if (found.size() > groups.size()) return false;
  found.insert(found.begin(), groups.size() - found.size(), "");
  digits += Join(found, "");
  return std::ranges::equal(found, groups, [](const std::string& part, const Group& group) {
    return group.is_padded ? part.size() == group.digits : part.size() <= group.digits;
  });
}

std::optional<std::string> NumberFormat::Read(std::string_view text) const {
  RefuseOtherScripts(text);
  bool is_negative = false;
  const auto take_sign = [&](Sign sign) {
    if (sign == Sign::kPlusOrMinus && Skip(text, "+")) return;
    if ((sign == Sign::kPlusOrMinus || sign == Sign::kMinus) && Skip(text, "-")) is_negative = !is_negative;
  };
  const bool is_in_brackets = trailing_sign_ == Sign::kBrackets && Skip(text, "<");
  take_sign(leading_sign_);
  std::string whole;
  std::string fraction;
  if ((has_dollar_ && !Skip(text, "$")) || !TakeGroups(text, whole_, whole)) return std::nullopt;
  const bool has_point = has_point_ && Skip(text, ".");
  if (fraction_digits_ > 0 && !TakeGroups(text, {{fraction_digits_, false}}, has_point ? fraction : whole))
    return std::nullopt;
  take_sign(trailing_sign_);
  if (is_in_brackets && !Skip(text, ">")) return std::nullopt;
  if (!text.empty() || (whole.empty() && fraction.empty())) return std::nullopt;
  return Format("{}0{}.{}0", is_negative != is_in_brackets ? "-" : "", whole, fraction);
}

std::string WithoutExponent(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  std::string_view rest = Trim(text);
  const bool is_negative = !Skip(rest, "+") && Skip(rest, "-");
  const std::string_view whole = TakeRun(rest, kDigits);
  Skip(rest, ".");
  std::string digits = std::string(whole).append(TakeRun(rest, kDigits));
  if (digits.empty() || (!Skip(rest, "e") && !Skip(rest, "E"))) return std::string(text);
  if (!rest.starts_with("+-")) Skip(rest, "+");
  const auto exponent = ParseInt(rest);
  if (!exponent) return std::string(text);
  // Any further, and the number is zero or too large for every decimal all the same.
  const std::int64_t farthest = std::ssize(digits) + 40;
  const std::int64_t point = std::ssize(whole) + std::clamp(*exponent, -farthest, farthest);
  if (point < 0) digits.insert(0, -point, '0');
  if (point > std::ssize(digits)) digits.resize(point, '0');
  digits.insert(std::max<std::int64_t>(point, 0), ".");
  return Format("{}0{}0", is_negative ? "-" : "", digits);
}

}  // namespace upriver::dialect
