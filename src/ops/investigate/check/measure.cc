#include "ops/investigate/check/measure.h"

#include <cmath>
#include <variant>

#include "base/text.h"
#include "base/time.h"

namespace upriver::anomaly {

bool IsDateText(const std::string& text) {
  return text.size() >= 7 && text[4] == '-' && ParseInt(text.substr(0, 4));
}

std::optional<double> NumberOf(const Value& value, const Type& type) {
  if (const auto* real = std::get_if<double>(&value)) {
    return std::isfinite(*real) ? std::optional(*real) : std::nullopt;
  }
  if (const auto* text = std::get_if<std::string>(&value); text != nullptr && type.kind == Type::kString) {
    constexpr std::size_t kDateLength = 10;
    if (text->size() < kDateLength || !IsDateText(*text) || (*text)[7] != '-') return std::nullopt;
    const auto micros = ParseLocalTime(std::string_view(*text).substr(0, kDateLength));
    return micros ? std::optional(static_cast<double>(*micros) / kMicrosPerDay) : std::nullopt;
  }
  const auto* whole = std::get_if<Int128>(&value);
  if (whole == nullptr || type.kind == Type::kBoolean) return std::nullopt;
  const auto number = static_cast<double>(*whole);
  if (type.kind == Type::kTimestamp || type.kind == Type::kTimestampNtz) return number / kMicrosPerDay;
  return type.kind == Type::kDecimal ? number / std::pow(10.0, type.scale) : number;
}

}  // namespace upriver::anomaly
