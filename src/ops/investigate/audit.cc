#include "ops/investigate/audit.h"

#include <algorithm>
#include <unordered_set>

#include "compare/definition_diff.h"
#include "log/commit_metrics.h"
#include "ops/investigate/change_sample.h"
#include "protocol/file_key.h"
#include "retention/availability.h"
#include "table/reference.h"
#include "table/tags.h"
#include "table/timeline.h"

namespace upriver {
namespace {

using Entry = Audit::Entry;

/// The size of the files of `side` that `other` lacks under any deletion vector.
std::int64_t BytesOnlyIn(const VersionFiles& side, const VersionFiles& other) {
  std::unordered_set<std::string> kept;
  for (const DataFile& file : other.files) kept.insert(PathKey(file));
  std::int64_t bytes = 0;
  for (const DataFile& file : side.files) {
    if (!kept.contains(PathKey(file))) bytes += std::max<std::int64_t>(file.size_bytes, 0);
  }
  return bytes;
}

/// How many of the rows that came and went with whole files were the same rows.
std::int64_t CopiedRows(const Commit& commit, const RowTurnover& turnover) {
  if (!commit.info || !commit.info->metrics) return 0;
  const CommitRows said = CountCommitRows(*commit.info->metrics);
  std::int64_t copied = said.copied.value_or(0);
  // For REPLACE WHERE, delta-rs does not count copies, and Spark counts rows that stay under a deletion
  // vector. The count of new rows is right in both.
  if (said.inserted) {
    copied = std::max<std::int64_t>(turnover.added - *said.inserted, 0) - said.updated.value_or(0);
  }
  return std::max<std::int64_t>(std::min({copied, turnover.added, turnover.removed}), 0);
}

void Measure(const Commit& commit, Entry& entry) {
  for (const FileDiff* diff : {&commit.changed, &commit.rearranged}) {
    entry.added_bytes += BytesOnlyIn(diff->after, diff->before);
    entry.removed_bytes += BytesOnlyIn(diff->before, diff->after);
  }
  entry.rows = TurnoverOf(commit.changed);
  if (!entry.rows) return;
  const std::int64_t copied = CopiedRows(commit, *entry.rows);
  entry.rows->added -= copied;
  entry.rows->removed -= copied;
}

Entry Describe(Timeline& timeline, Version version) {
  Entry entry{version, timeline.TimeOf(version)};
  if (!entry.time || !timeline.InfoOf(version)) return entry;
  const CommitInfo& info = *timeline.InfoOf(version);
  entry.user = info.user_name.value_or(info.user_id.value_or(""));
  entry.operation = info.operation.value_or("");
  entry.message = info.user_metadata.value_or("");
  entry.parameters = info.parameters.value_or(StringPairs());
  return entry;
}

VersionRange Overlap(VersionRange a, VersionRange b) {
  return {std::max(a.first, b.first), std::min(a.last, b.last)};
}

std::vector<Entry> Entries(const TableHandle& table, Timeline& timeline, const LogSurvey& survey,
                           const std::vector<VersionRange>& readable, VersionRange shown) {
  std::vector<Entry> entries;
  timeline.Prefetch(shown.first, shown.last);
  for (Version at = shown.first; at <= shown.last; ++at) entries.push_back(Describe(timeline, at));
  const auto entry = [&](Version version) -> Entry& { return entries[version - shown.first]; };
  for (const VersionRange& range : readable) {
    const auto [first, last] = Overlap(range, shown);
    for (Version at = first; at <= last; ++at) entry(at).is_readable = true;
  }
  for (VersionRange range : survey.rebuildable) {
    // What a commit removed is known only from the version before it.
    if (range.first > 0 || timeline.listing().FindCommit(0) == nullptr) ++range.first;
    const auto [first, last] = Overlap(range, shown);
    if (first > last) continue;
    for (const Commit& commit : CommitWalk(table, timeline.listing(), first).ReadTo(last)) {
      Measure(commit, entry(commit.version()));
    }
  }
  for (const std::string& name : TagNames(table)) {
    try {
      const auto version = ResolveTag(table, name);
      if (version >= shown.first && version <= shown.last) entry(*version).tags.push_back(name);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kStorage || error.code() == ErrorCode::kCancelled) throw;
      table.context().Warn(error.what());
    }
  }
  return entries;
}

}  // namespace

Audit MakeAudit(const TableHandle& table, const ReportOptions& options) {
  const StatePtr to = ResolveState(table, options.to);
  StatePtr from = options.from ? ResolveState(table, *options.from) : to;
  Timeline timeline(table);
  const LogListing& listing = timeline.listing();
  const LogSurvey survey = SurveyLog(table, listing);
  const std::vector<VersionRange> readable = ReadableRanges(table, survey);
  if (!options.from && !readable.empty() && readable[0].first < to->version()) {
    from = table.At(listing, readable[0].first);
  }
  const Comparison comparison = Comparison::OfVersions(table, *from, *to);
  const RowCodec codec(comparison.schema(), options.key);

  const Version oldest = std::min(
      {from->version(), to->version(), listing.commits.empty() ? INT64_MAX : listing.commits[0].version});
  // Of a long history, the commits up to a little after the range.
  VersionRange shown{oldest, std::max(from->version(), to->version()) + Audit::kMostCommits / 10};
  shown.last = std::min(std::max(shown.last, oldest + Audit::kMostCommits - 1), listing.latest());
  shown.first = std::max(oldest, shown.last - Audit::kMostCommits + 1);

  Audit audit{.name = table.name.value_or(table.root().substr(table.root().rfind('/') + 1)),
              .location = table.root(),
              .made = table.context().now(),
              .zone = table.context().zone(),
              .from = from->version(),
              .to = to->version(),
              .logged = {oldest, listing.latest()},
              .entries = Entries(table, timeline, survey, readable, shown),
              .definition_changes = DefinitionChanges(from->definition(), to->definition()),
              .codec = codec,
              .counts = ChangeCounts(codec)};
  ChangeSample sample(codec,
                      std::min(Audit::kMostChanges, Audit::kMostCells / (std::ssize(codec.fields()) + 1)));
  RowChanges changes(table.shared_context(), RowDiff(table, comparison, codec));
  while (auto change = changes.Next()) {
    audit.counts.Add(codec, *change);
    sample.Add(std::move(*change));
  }
  audit.changes = sample.Choose();
  return audit;
}

}  // namespace upriver
