#include "table/reference.h"

#include "base/near_names.h"
#include "base/text.h"
#include "table/tags.h"
#include "table/timeline.h"

namespace upriver {
namespace {

Version ResolveTime(const TableHandle& table, Timeline& timeline, Time time, TimeRounding rounding) {
  const Context& context = table.context();
  const LogListing& listing = timeline.listing();
  const auto describe = [&](Version version) {
    return Format("version {}, committed at {}", version,
                  FormatTime(*timeline.TimeOf(version), context.zone()));
  };
  const std::string asked = FormatTime(time, context.zone());
  if (listing.commits.empty()) {
    throw Error(ErrorCode::kVersionUnavailable,
                Format("{} has no commit files, so no commit times", table.root()),
                "name a version by number");
  }
  const Version first = listing.commits.front().version;
  const Version last = listing.commits.back().version;
  const auto out_of_range = [&](const char* where) {
    return Error(ErrorCode::kVersionUnavailable,
                 Format("{} has no version at {}, which is {}", table.root(), asked, where),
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
                       table.root(), asked, neighbour),
                "the nearest is " + describe(*version));
  }
  context.Note(Format("{} is {}", asked, describe(*version)));
  return *version;
}

Version Resolve(const TableHandle& table, const ParsedRef& ref, TimeRounding rounding) {
  if (const auto* version = std::get_if<Version>(&ref)) return *version;
  if (const auto* time = std::get_if<Time>(&ref)) {
    Timeline timeline(table);
    return ResolveTime(table, timeline, *time, rounding);
  }
  if (const auto* tag = std::get_if<TagName>(&ref)) {
    if (const auto version = ResolveTag(table, tag->name)) return *version;
    table.log().ListTable(ListDetail::kNames);
    throw Error(ErrorCode::kNotFound,
                Format("'{}' is not a version, a time or a tag of {}", tag->name, table.root()),
                SuggestNames(tag->name, TagNames(table), kRefSpellings));
  }
  return CountBack(table, table.log().ListTable(ListDetail::kNames).latest(), std::get<BeforeLatest>(ref));
}

/// Whoever asks for a table that is not there may have deleted its folder by mistake.
StatePtr LatestOrHint(const TableHandle& table) {
  try {
    return table.Latest();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound || table.store().ListDeleted(table.log().Locate("0")).empty())
      throw;
    throw Error(error.code(), error.what(),
                "the bucket keeps old object versions of a table there, which `upriver repair` brings back");
  }
}

}  // namespace

Version CountBack(const TableHandle& table, Version latest, BeforeLatest ref) {
  if (ref.steps <= latest) return latest - ref.steps;
  throw Error(ErrorCode::kVersionUnavailable, Format("{} has no version latest~{}", table.root(), ref.steps),
              Format("its versions are 0 to {}", latest));
}

Version ResolveVersion(const TableHandle& table, const Ref& ref, TimeRounding rounding) {
  return Resolve(table, ParseRef(ref, table.context()), rounding);
}

StatePtr ResolveState(const TableHandle& table, const Ref& ref) {
  const ParsedRef parsed = ParseRef(ref, table.context());
  const auto* relative = std::get_if<BeforeLatest>(&parsed);
  if (relative != nullptr && relative->steps == 0) return LatestOrHint(table);
  if (const auto* time = std::get_if<Time>(&parsed)) {
    // The listing that gave the times serves to load the version too, unless it skipped a file.
    Timeline timeline(table);
    const Version version = ResolveTime(table, timeline, *time, TimeRounding::kAtOrBefore);
    return FindSegment(timeline.listing(), version) ? table.At(timeline.listing(), version)
                                                    : table.At(version);
  }
  return table.At(Resolve(table, parsed, TimeRounding::kAtOrBefore));
}

}  // namespace upriver
