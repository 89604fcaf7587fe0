#include "ops/keep/retention.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/result_builder.h"
#include "base/text.h"
#include "retention/availability.h"
#include "retention/expiry.h"
#include "retention/offline.h"
#include "storage/places.h"
#include "table/archive_link.h"
#include "table/tags.h"
#include "table/timeline.h"

namespace upriver {
namespace {

using Expiries = std::map<Version, Time>;

/// Warns, instead of failing, where the table is damaged: that is when this is needed most.
void Tolerate(const TableHandle& table, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    if (!IsUnreadable(error) && error.code() != ErrorCode::kDenied) throw;
    table.context().Warn(error.what());
  }
}

/// A version may end as soon as the first of its files may go.
Expiries VacuumExpiries(const TableHandle& table, const TableState& latest, const LogSurvey& survey,
                        const std::vector<Version>& pinned, std::set<Version> undecided) {
  const Duration retention = RequireRetention(latest, kFileRetention);
  const auto uses = LastUses(table, latest, survey, pinned);
  std::vector<std::pair<Time, VersionRange>> ends;
  for (const FileSpan& span : survey.spans) {
    const Time last_use = uses.at(span.location);
    if (last_use != kForever && NameUnder(latest.root(), span.location)) {
      ends.emplace_back(last_use + retention, span.versions);
    }
  }
  std::ranges::sort(ends, {}, [](const auto& end) { return end.first; });
  Expiries expiries;
  for (const auto& [time, versions] : ends) {
    for (auto at = undecided.lower_bound(versions.first); at != undecided.end() && *at <= versions.last;) {
      expiries.emplace(*at, time);
      at = undecided.erase(at);
    }
  }
  return expiries;
}

/// By checkpoint: when the log may start there, which ends every version before it.
Expiries CleanupExpiries(const TableState& latest, const LogListing& listing, const LogSurvey& survey,
                         const std::vector<Version>& pinned) {
  const Duration retention = RequireRetention(latest, kLogRetention);
  std::vector<Version> starts = {latest.version()};  // It may get a checkpoint at any moment.
  for (const Checkpoint& checkpoint : listing.checkpoints) starts.push_back(checkpoint.version);
  Expiries expiries;
  for (const Version start : starts) {
    const auto made = survey.SupersededAt(start - 1);
    if (made && MayStartLogAt(start, latest, pinned)) expiries.emplace(start, CommitExpiry(*made, retention));
  }
  return expiries;
}

std::string WhyNotRebuildable(const LogSurvey& survey, Version version) {
  const auto next = std::ranges::upper_bound(survey.rebuildable, version, {}, &VersionRange::first);
  const bool before_all = next == survey.rebuildable.begin();
  // The fault lies in the first version after the last good one.
  const Version broken = before_all ? 0 : (next - 1)->last + 1;
  if (survey.damaged_commits.contains(broken)) return Format("the commit of version {} is damaged", broken);
  const auto refused = survey.refused.upper_bound(version);
  if (refused != survey.refused.begin() && std::prev(refused)->first >= broken) {
    return std::prev(refused)->second.what();
  }
  return before_all ? "the log files that it needs are gone, as after log cleanup"
                    : Format("the commit of version {} is missing", broken);
}

/// Those with a file in the log, and those in its gaps, unless a stray name makes a gap absurdly long.
std::set<Version> MentionedVersions(const LogListing& listing) {
  constexpr Version kLongestGap = 10'000;
  std::set<Version> named;
  for (const LogFile& commit : listing.commits) named.insert(commit.version);
  for (const LogFile& compaction : listing.compactions) named.insert(compaction.last_version);
  for (const Checkpoint& checkpoint : listing.checkpoints) named.insert(checkpoint.version);
  std::set<Version> versions;
  for (const Version version : named) {
    const bool fills = !versions.empty() && version - *versions.rbegin() <= kLongestGap;
    for (Version at = fills ? *versions.rbegin() + 1 : version; at < version; ++at) versions.insert(at);
    versions.insert(version);
  }
  return versions;
}

}  // namespace

Stream DescribeRetention(const TableHandle& table) {
  std::optional<Timeline> timeline;
  try {
    timeline.emplace(table);
  } catch (const Error& error) {
    if (!IsUnreadable(error) || error.code() == ErrorCode::kNotFound) throw;
  }
  const LogListing listing = timeline ? timeline->listing() : table.log().ListTable(ListDetail::kTimes);
  const LogSurvey survey = SurveyLog(table, listing);
  const std::vector<VersionRange> present = ReadableRanges(table, survey);
  const std::vector<VersionRange> readable = OnlineRanges(table, survey, present);
  const std::set<Version> versions = MentionedVersions(listing);

  std::map<Version, std::vector<std::string>> tags;
  for (const std::string& name : TagNames(table)) {
    Tolerate(table, [&] {
      if (const auto version = ResolveTag(table, name)) tags[*version].push_back(name);
    });
  }
  const auto tagged = std::views::keys(tags);
  const std::vector<Version> pinned(tagged.begin(), tagged.end());

  Expiries by_vacuum;
  Expiries by_cleanup;
  StatePtr latest;
  Tolerate(table, [&] { latest = table.At(listing, listing.latest()); });
  if (latest) {
    Tolerate(table, [&] { by_vacuum = VacuumExpiries(table, *latest, survey, pinned, versions); });
    Tolerate(table, [&] { by_cleanup = CleanupExpiries(*latest, listing, survey, pinned); });
    if (timeline && latest->definition().has_in_commit_timestamps()) timeline->Prefetch(0, latest->version());
  }

  // Neither a vacuum nor a log cleanup ends a version that an archive has.
  std::set<Version> archived;
  const ArchiveLink::Archives archives = table.archive().Find();
  table.archive().WarnOfFailures(table.context());
  for (const KnownArchive& archive : *archives) {
    for (const auto& [version, entry] : archive.ledger.versions) {
      if (version <= archive.trusted_to) archived.insert(version);
    }
    table.context().Note(Format("the archive at {} keeps {} {}", archive.root,
                                archive.ledger.versions.size() == 1 ? "version" : "versions",
                                FormatRanges(archive.ledger.ranges())));
  }

  ResultBuilder rows({arrow::field("version", arrow::int64()), arrow::field("timestamp", TimestampType()),
                      arrow::field("readable", arrow::boolean()), arrow::field("reason", arrow::utf8()),
                      arrow::field("expires", TimestampType()), arrow::field("tags", StringListType()),
                      arrow::field("log_expires", TimestampType())});
  for (const Version version : versions | std::views::reverse) {
    std::optional<Time> time;
    if (timeline) Tolerate(table, [&] { time = timeline->TimeOf(version); });
    if (FindRange(readable, version) == nullptr) {
      std::string reason = FindRange(survey.rebuildable, version) != nullptr
                               ? "files that it needs were vacuumed or deleted"
                               : WhyNotRebuildable(survey, version);
      if (FindRange(present, version) != nullptr) reason = Format("files that it needs are {}", kOfflineText);
      if (listing.is_archive && listing.FindCommit(version) == nullptr) reason = "it is not in this archive";
      rows.Add({version, time, false, reason, {}, tags[version], {}});
      continue;
    }
    if (archived.contains(version) || listing.is_archive) {
      rows.Add({version, time, true, {}, {}, tags[version], {}});
      continue;
    }
    const auto vacuum = by_vacuum.find(version);
    const auto cleanup = by_cleanup.upper_bound(version);
    rows.Add({version,
              time,
              true,
              {},
              vacuum != by_vacuum.end() ? Cell(vacuum->second) : Cell(),
              tags[version],
              cleanup != by_cleanup.end() ? Cell(cleanup->second) : Cell()});
  }
  return rows.Finish();
}

}  // namespace upriver
