#include "retention/offline.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "base/text.h"

namespace upriver {
namespace {

void RequireOnlineAt(const TableHandle& table, const std::vector<std::string>& locations,
                     std::string_view action) {
  const std::vector<Tier> tiers = table.files().FindTiers(table.context(), locations);
  const auto first_in = [&](Tier tier) { return locations[std::ranges::find(tiers, tier) - tiers.begin()]; };
  if (const std::int64_t count = std::ranges::count(tiers, Tier::kOffline); count > 0) {
    throw Error(ErrorCode::kVersionUnavailable,
                Format("cannot {}: it needs {} {}; one is {}", action, Plural(count, "file"), kOfflineText,
                       first_in(Tier::kOffline)),
                "move them back to an online tier first, as docs/object-stores.md shows; the storage option "
                "ignore_storage_tiers=true goes ahead without that, and no engine can then read their rows");
  }
  if (const std::int64_t count = std::ranges::count(tiers, Tier::kThawed); count > 0) {
    table.context().Warn(
        Format("the table will need {} of which the archive tier keeps a readable copy only for some days; "
               "one is {}. Copy each onto itself in the STANDARD class before then",
               Plural(count, "file"), first_in(Tier::kThawed)));
  }
}

}  // namespace

void RequireOnline(const TableHandle& table, const std::vector<DataFile>& files, std::string_view action) {
  std::vector<std::string> locations;
  for (const DataFile& file : files)
    std::ranges::move(table.files().NeededBy(file), std::back_inserter(locations));
  RequireOnlineAt(table, locations, action);
}

void RequireOnline(const TableHandle& table, const FileList& files, std::string_view action) {
  std::vector<std::string> locations;
  for (const FileColumns& chunk : files.chunks) {
    for (const std::int32_t row : chunk.rows) {
      const DataFile file{.path = std::string(chunk.path(row)),
                          .deletion_vector = chunk.deletion_vector(row)};
      std::ranges::move(table.files().NeededBy(file), std::back_inserter(locations));
    }
  }
  RequireOnlineAt(table, locations, action);
}

std::vector<VersionRange> OnlineRanges(const TableHandle& table, const LogSurvey& survey,
                                       const std::vector<VersionRange>& versions) {
  std::vector<std::string> locations;
  locations.reserve(survey.spans.size());
  for (const FileSpan& span : survey.spans) locations.push_back(span.location);
  const std::vector<Tier> tiers = table.files().FindTiers(table.context(), locations);
  std::vector<VersionRange> offline;
  for (std::size_t i = 0; i < tiers.size(); ++i) {
    if (tiers[i] == Tier::kOffline) offline.push_back(survey.spans[i].versions);
  }
  return Subtract(versions, std::move(offline));
}

}  // namespace upriver
