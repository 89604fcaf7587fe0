#include "ops/look/period.h"

#include <algorithm>
#include <variant>

#include "base/time.h"
#include "table/reference.h"
#include "table/tags.h"

namespace upriver {

ParsedRef ParsePeriodEnd(const TableHandle& table, const Ref& ref) {
  ParsedRef parsed = ParseRef(ref, table.context());
  const auto* tag = std::get_if<TagName>(&parsed);
  if (tag == nullptr || !ParseDuration(tag->name) || ResolveTag(table, tag->name)) return parsed;
  return ParseRef(Ref(tag->name + " ago"), table.context());
}

VersionRange ResolvePeriod(const TableHandle& table, Timeline& timeline, const std::optional<Ref>& since,
                           const std::optional<Ref>& until) {
  const Version latest = timeline.listing().latest();
  const auto resolve = [&](const Ref& ref, TimeRounding rounding) {
    const ParsedRef parsed = ParsePeriodEnd(table, ref);
    if (const auto* back = std::get_if<BeforeLatest>(&parsed)) return latest - back->steps;
    const auto* time = std::get_if<Time>(&parsed);
    if (time == nullptr) return ResolveVersion(table, ref);
    if (rounding == TimeRounding::kAtOrAfter) return timeline.AtOrAfter(*time).value_or(latest + 1);
    return timeline.AtOrBefore(*time).value_or(-1);
  };
  return {since ? std::max<Version>(resolve(*since, TimeRounding::kAtOrAfter), 0) : 0,
          until ? std::min(resolve(*until, TimeRounding::kAtOrBefore), latest) : latest};
}

}  // namespace upriver
