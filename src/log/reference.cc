#include "log/reference.h"

#include "base/text.h"
#include "log/tags.h"
#include "log/timeline.h"

namespace upriver {
namespace {

constexpr const char* kSpellings =
    "name a version (42, v42, latest, latest~2), a time (2026-08-01, 2026-08-01 10:00:00, 2 hours ago) or a "
    "tag";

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
                kSpellings);
  }
  return TagName{std::string(text)};
}

Version ResolveTime(const DeltaLog& log, Time time, TimeRounding rounding) {
  const Context& context = log.context();
  Timeline timeline(log);
  const LogListing& listing = timeline.listing();
  const auto describe = [&](Version version) {
    return Format("version {}, committed at {}", version,
                  FormatTime(*timeline.TimeOf(version), context.zone()));
  };
  const std::string asked = FormatTime(time, context.zone());
  if (listing.commits.empty()) {
    throw Error(ErrorCode::kVersionUnavailable,
                Format("{} has no commit files, so no commit times", log.root()), "name a version by number");
  }
  const Version first = listing.commits.front().version;
  const Version last = listing.commits.back().version;
  const auto out_of_range = [&](const char* where) {
    return Error(ErrorCode::kVersionUnavailable,
                 Format("{} has no version at {}, which is {}", log.root(), asked, where),
                 Format("the earliest is {}; the latest is {}", describe(first), describe(last)));
  };
  if (time > context.now() && time > *timeline.TimeOf(last)) throw out_of_range("in the future");
  const bool down = rounding == TimeRounding::kAtOrBefore;
  const auto version = down ? timeline.AtOrBefore(time) : timeline.AtOrAfter(time);
  if (!version && down) throw out_of_range("before the first commit in its log");
  if (!version) return last + 1;
  // Next to a missing commit, whose time is unknown, the answer could as well be that commit.
  const Version neighbour = *version + (down ? 1 : -1);
  if (neighbour > first && neighbour <= listing.latest() && listing.FindCommit(neighbour) == nullptr &&
      timeline.TimeOf(*version) != time) {
    throw Error(ErrorCode::kVersionUnavailable,
                Format("cannot tell which version {} had at {}: the commit of version {} is missing",
                       log.root(), asked, neighbour),
                "the nearest is " + describe(*version));
  }
  context.Note(Format("{} is {}", asked, describe(*version)));
  return *version;
}

Version Resolve(const DeltaLog& log, const ParsedRef& ref, TimeRounding rounding) {
  if (const auto* version = std::get_if<Version>(&ref)) return *version;
  if (const auto* time = std::get_if<Time>(&ref)) return ResolveTime(log, *time, rounding);
  if (const auto* tag = std::get_if<TagName>(&ref)) {
    if (const auto version = ResolveTag(log, tag->name)) return *version;
    log.ListTable(ListDetail::kNames);
    throw Error(ErrorCode::kNotFound,
                Format("'{}' is not a version, a time or a tag of {}", tag->name, log.root()), kSpellings);
  }
  const Version latest = log.ListTable(ListDetail::kNames).latest();
  const std::int64_t steps = std::get<BeforeLatest>(ref).steps;
  if (steps <= latest) return latest - steps;
  throw Error(ErrorCode::kVersionUnavailable, Format("{} has no version latest~{}", log.root(), steps),
              Format("its versions are 0 to {}", latest));
}

}  // namespace

ParsedRef ParseRef(const Ref& ref, const Context& context) {
  if (const auto* version = std::get_if<Version>(&ref.value)) return *version;
  if (const auto* time = std::get_if<Time>(&ref.value)) return *time;
  return ParseText(std::get<std::string>(ref.value), context);
}

Version ResolveVersion(const DeltaLog& log, const Ref& ref, TimeRounding rounding) {
  return Resolve(log, ParseRef(ref, log.context()), rounding);
}

StatePtr ResolveState(const DeltaLog& log, const Ref& ref) {
  const ParsedRef parsed = ParseRef(ref, log.context());
  const auto* relative = std::get_if<BeforeLatest>(&parsed);
  if (relative != nullptr && relative->steps == 0) return TableState::Load(log);
  return TableState::Load(log, Resolve(log, parsed, TimeRounding::kAtOrBefore));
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
