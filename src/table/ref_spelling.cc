#include "table/ref_spelling.h"

#include "base/text.h"

namespace upriver {
namespace {

bool AllDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

Time FloorToMillis(std::int64_t micros) { return FromMillis(FloorDivide(micros, 1000)); }

std::optional<Time> ParseCompactTime(std::string_view d, const Zone& zone) {
  if (d.size() != 17 || !AllDigits(d)) return std::nullopt;
  const auto micros =
      ParseTimestamp(Format("{}-{}-{} {}:{}:{}.{}", d.substr(0, 4), d.substr(4, 2), d.substr(6, 2),
                            d.substr(8, 2), d.substr(10, 2), d.substr(12, 2), d.substr(14)),
                     zone);
  return micros ? std::optional(FloorToMillis(*micros)) : std::nullopt;
}

std::optional<Time> ParseRelativeTime(std::string lowered, Time now) {
  if (lowered == "now") return now;
  if (lowered == "yesterday") return now - std::chrono::days(1);
  if (!lowered.ends_with(" ago")) return std::nullopt;
  if (lowered.starts_with("a ") || lowered.starts_with("an ")) lowered.replace(0, lowered.find(' '), "1");
  const auto duration = ParseDuration(std::string_view(lowered).substr(0, lowered.size() - 4));
  if (duration) return now - *duration;
  throw Error(ErrorCode::kInvalidArgument, Format("'{}' is not a time", lowered),
              "count in seconds, minutes, hours, days or weeks, or give a date");
}

ParsedRef ParseText(std::string_view written, const Context& context) {
  const std::string_view text = Trim(written);
  const std::string lowered = Lower(text);
  if (lowered == "latest") return BeforeLatest{};
  if (lowered.starts_with("latest~") && AllDigits(text.substr(7)))
    return BeforeLatest{ParseInt(text.substr(7)).value_or(INT64_MAX)};
  if (text.size() == 17) {
    if (const auto time = ParseCompactTime(text, context.zone())) return *time;
  }
  if (const auto version = ParseInt(text.substr(lowered.starts_with('v') ? 1 : 0))) return *version;
  if (const auto time = ParseRelativeTime(lowered, context.now())) return *time;
  if (const auto micros = ParseTimestamp(text, context.zone())) return FloorToMillis(*micros);
  const bool like_time =
      text.find_first_not_of("0123456789-/:.+TZ ") == std::string_view::npos ||
      (text.size() > 10 && AllDigits(text.substr(0, 4)) && text.find(':') != std::string_view::npos);
  if (like_time || lowered.starts_with("latest~")) {
    throw Error(ErrorCode::kInvalidArgument, Format("'{}' is not a valid version or time", written),
                kRefSpellings);
  }
  return TagName{std::string(text)};
}

}  // namespace

ParsedRef ParseRef(const Ref& ref, const Context& context) {
  if (const auto* version = std::get_if<Version>(&ref.value)) return *version;
  if (const auto* time = std::get_if<Time>(&ref.value)) return *time;
  return ParseText(std::get<std::string>(ref.value), context);
}

std::optional<Ref> TakeRefSuffix(std::string& table, const Zone& zone) {
  const auto at = table.rfind('@');
  if (at == std::string::npos || at == 0) return std::nullopt;
  const std::string_view suffix = std::string_view(table).substr(at + 1);
  std::optional<Ref> ref;
  if (Lower(suffix).starts_with('v') && AllDigits(suffix.substr(1))) {
    ref = Ref(ParseInt(suffix.substr(1)).value_or(INT64_MAX));
  } else if (suffix.size() == 17 && AllDigits(suffix)) {
    const auto time = ParseCompactTime(suffix, zone);
    if (!time)
      throw Error(ErrorCode::kInvalidArgument, Format("'@{}' is not a valid time", suffix),
                  "write it as yyyyMMddHHmmssSSS");
    ref = Ref(*time);
  }
  if (ref) table.resize(at);
  return ref;
}

}  // namespace upriver
