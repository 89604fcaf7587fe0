#include "table/reference.h"

#include "base/text.h"
#include "table/tags.h"
#include "table/timeline.h"

namespace upriver {
namespace {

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
                Format("'{}' is not a version, a time or a tag of {}", tag->name, log.root()), kRefSpellings);
  }
  const Version latest = log.ListTable(ListDetail::kNames).latest();
  const std::int64_t steps = std::get<BeforeLatest>(ref).steps;
  if (steps <= latest) return latest - steps;
  throw Error(ErrorCode::kVersionUnavailable, Format("{} has no version latest~{}", log.root(), steps),
              Format("its versions are 0 to {}", latest));
}

}  // namespace

Version ResolveVersion(const DeltaLog& log, const Ref& ref, TimeRounding rounding) {
  return Resolve(log, ParseRef(ref, log.context()), rounding);
}

StatePtr ResolveState(const DeltaLog& log, const Ref& ref) {
  const ParsedRef parsed = ParseRef(ref, log.context());
  const auto* relative = std::get_if<BeforeLatest>(&parsed);
  if (relative != nullptr && relative->steps == 0) return TableState::Load(log);
  return TableState::Load(log, Resolve(log, parsed, TimeRounding::kAtOrBefore));
}

}  // namespace upriver
