#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "dialect/expression.h"

namespace upriver::dialect {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t months;
  std::int64_t micros;
};
constexpr auto kIntervalUnits = std::to_array<Unit>({{"year", 12, 0},
                                                     {"month", 1, 0},
                                                     {"week", 0, 7 * kMicrosPerDay},
                                                     {"day", 0, kMicrosPerDay},
                                                     {"hour", 0, 3600 * kMicrosPerSecond},
                                                     {"minute", 0, 60 * kMicrosPerSecond},
                                                     {"second", 0, kMicrosPerSecond},
                                                     {"millisecond", 0, 1000},
                                                     {"microsecond", 0, 1}});

const Unit* FindUnit(std::string_view word) {
  std::string name = Lower(word);
  if (name.ends_with('s')) name.pop_back();
  return std::ranges::find(kIntervalUnits, name, &Unit::name);
}

/// Adds `amount` times `size` to `total`. Only seconds may have a fraction.
void AddAmount(std::string amount, std::int64_t size, std::int64_t& total) {
  if (amount.starts_with('+')) amount.erase(0, 1);
  if (const auto point = amount.find('.'); point != std::string::npos && size == kMicrosPerSecond) {
    amount = amount.substr(0, point) + (amount.substr(point + 1) + "000000").substr(0, 6);
    size = 1;
  }
  const auto count = ParseInt(amount);
  std::int64_t product = 0;
  if (!count || __builtin_mul_overflow(*count, size, &product) ||
      __builtin_add_overflow(total, product, &total)) {
    throw Problem(Format("{} is not an amount that this interval can have", amount));
  }
}

Expr Typed(const std::string& text, const Type& type) {
  return {Format("CAST('{}' AS {})", text, DuckDbType(type)), type, text, text};
}

/// The narrowest decimal that holds the number. The text is first brought to bare digits and a scale, from
/// which the precision follows, and is then written again without an exponent.
Expr DecimalLiteral(std::string text) {
  const std::string sign = text.starts_with('-') ? "-" : "";
  text.erase(0, sign.size());
  std::int64_t scale = 0;
  if (const auto e = text.find('e'); e != std::string::npos) {
    std::string exponent = text.substr(e + 1);
    if (exponent.starts_with('+')) exponent.erase(0, 1);
    // Any exponent this far out is refused below, so a larger one need not be kept.
    constexpr std::int64_t kFarOut = 99;
    scale = -std::clamp(ParseInt(exponent).value_or(kFarOut), -kFarOut, kFarOut);
    text.erase(e);
  }
  if (const auto point = text.find('.'); point != std::string::npos) {
    text.erase(point, 1);
    scale += static_cast<std::int64_t>(text.size() - point);
  }
  for (; scale < 0; ++scale) text += '0';
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  const std::int64_t precision = std::max(std::ssize(text), scale);
  if (precision > 38) throw Problem("a decimal has at most 38 digits", "add the suffix D for a double");
  if (std::ssize(text) <= scale) text.insert(0, scale + 1 - text.size(), '0');
  if (scale > 0) text.insert(text.size() - scale, ".");
  return Typed(sign + text, {Type::kDecimal, static_cast<int>(precision), static_cast<int>(scale)});
}

Expr FloatLiteral(const std::string& text, Type::Kind kind) {
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc() ||
      (kind == Type::kFloat && std::abs(value) > std::numeric_limits<float>::max())) {
    throw Problem(Format("{} is out of the range of {}", text, TypeName({kind})));
  }
  Expr result = Typed(text, {kind});
  if (text.find_first_of(".e") == std::string::npos) result.name += ".0";
  return result;
}

}  // namespace

Expr NullLiteral() { return {"NULL", {}, "NULL"}; }

Expr BooleanLiteral(bool value) {
  const std::string text = value ? "true" : "false";
  return {text, {Type::kBoolean}, text, text};
}

Expr StringLiteral(const std::string& text) { return {QuoteString(text), {Type::kString}, text, text}; }

Expr IntegerLiteral(std::int64_t value) {
  const std::string text = std::to_string(value);
  if (value != static_cast<std::int32_t>(value)) return Typed(text, {Type::kLong});
  return {value < 0 ? Format("CAST({} AS INTEGER)", text) : text, {Type::kInteger}, text, text};
}

Expr NumberLiteral(std::string_view text) {
  std::string digits = Lower(text);
  const std::string suffix = digits.substr(digits.find_last_of("0123456789.") + 1);
  digits.resize(digits.size() - suffix.size());
  const auto whole = ParseInt(digits);
  if (suffix == "f") return FloatLiteral(digits, Type::kFloat);
  if (suffix == "d" || (suffix.empty() && digits.find('e') != std::string::npos)) {
    return FloatLiteral(digits, Type::kDouble);
  }
  if (suffix == "bd" || (suffix.empty() && !whole)) return DecimalLiteral(digits);
  if (whole && suffix.empty()) return IntegerLiteral(*whole);
  if (whole && suffix == "l") return Typed(std::to_string(*whole), {Type::kLong});
  if (whole && suffix == "s" && *whole == static_cast<std::int16_t>(*whole))
    return Typed(digits, {Type::kShort});
  if (whole && suffix == "y" && *whole >= -128 && *whole <= 127) return Typed(digits, {Type::kByte});
  throw Problem(Format("{} does not fit the type that its suffix names", text));
}

Expr BinaryLiteral(std::string_view hex) {
  const std::string digits = (hex.size() % 2 == 1 ? "0" : "") + Upper(hex);
  if (digits.find_first_not_of("0123456789ABCDEF") != std::string::npos) {
    throw Problem("a binary literal holds hexadecimal digits, as in X'1F'");
  }
  return {Format("unhex('{}')", digits), {Type::kBinary}, Format("X'{}'", digits)};
}

Expr InstantLiteral(std::int64_t micros) {
  return {Format("make_timestamptz(CAST({} AS BIGINT))", micros), {Type::kTimestamp}};
}

std::optional<Expr> TimeLiteral(std::string_view text, Type::Kind kind, const Zone& zone) {
  text = Trim(text);
  const std::string name = Format("{} '{}'", Upper(TypeName({kind})), text);
  // A date ignores whatever follows it.
  if (kind == Type::kDate) text = text.substr(0, text.find_first_of(" T"));
  const auto micros = kind == Type::kTimestamp ? ParseTimestamp(text, zone) : ParseLocalTime(text);
  if (!micros) return std::nullopt;
  if (kind == Type::kTimestamp) return Expr{InstantLiteral(*micros).sql, {kind}, name};
  const std::string local = Format("make_timestamp(CAST({} AS BIGINT))", *micros);
  return Expr{kind == Type::kDate ? Format("CAST({} AS DATE)", local) : local, {kind}, name};
}

bool IsIntervalUnit(std::string_view word) { return FindUnit(word) != kIntervalUnits.end(); }

Expr IntervalLiteral(const std::vector<std::string>& words) {
  const std::string example = "write an interval as in INTERVAL 1 DAY 12 HOURS";
  if (words.empty() || words.size() % 2 == 1) throw Problem("an interval needs amounts with units", example);
  std::int64_t months = 0;
  std::int64_t micros = 0;
  IntervalUnit finest = IntervalUnit::kMonths;
  const Unit* unit = nullptr;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    unit = FindUnit(words[i + 1]);
    if (unit == kIntervalUnits.end())
      throw Problem(Format("{} is not a unit of time", words[i + 1]), example);
    AddAmount(words[i], unit->months + unit->micros, unit->months > 0 ? months : micros);
    if (unit->micros > 0) {
      finest = std::max(finest, unit->micros >= kMicrosPerDay ? IntervalUnit::kDays : IntervalUnit::kTime);
    }
  }
  return {Format("CAST('{} months {} days {} microseconds' AS INTERVAL)", months, micros / kMicrosPerDay,
                 micros % kMicrosPerDay),
          IntervalType(finest),
          words.size() == 2 ? Format("INTERVAL '{}' {}", words[0], Upper(unit->name))
                            : Format("INTERVAL '{}'", Join(words, " "))};
}

Expr IntervalLiteral(std::string_view text, std::string_view first_unit, std::string_view last_unit) {
  const std::string name = Format("INTERVAL '{}' {} TO {}", text, Upper(first_unit), Upper(last_unit));
  const std::string sign = text.starts_with('-') ? "-" : "";
  std::string amounts(text.substr(sign.size()));
  std::ranges::replace_if(amounts, [](char c) { return c == '-' || c == ':'; }, ' ');
  const std::vector<std::string> parts = Split(amounts, ' ');
  const Unit* first = FindUnit(first_unit);
  const Unit* last = FindUnit(last_unit);
  if (last == kIntervalUnits.end() || last - first + 1 != std::ssize(parts) ||
      (first->months > 0) != (last->months > 0)) {
    throw Problem(Format("{} is not a valid interval", name),
                  "an example is INTERVAL '1 12:30' DAY TO MINUTE");
  }
  std::vector<std::string> words;
  for (std::size_t i = 0; i < parts.size(); ++i)
    words.insert(words.end(), {sign + parts[i], std::string(first[i].name)});
  Expr result = IntervalLiteral(words);
  result.name = name;
  return result;
}

const std::string& ConstantText(const Expr& value, std::string_view what) {
  if (!value.literal) Unsupported(Format("{} that is not a literal", what));
  return *value.literal;
}

std::int64_t ConstantInteger(const Expr& value, std::string_view what) {
  const auto number = ParseInt(ConstantText(value, what));
  if (!number) throw Problem(Format("{} must be a whole number", what));
  return *number;
}

}  // namespace upriver::dialect
