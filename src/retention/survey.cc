#include "retention/survey.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <variant>

#include "base/parallel.h"
#include "log/managing_catalog.h"
#include "log/replay.h"
#include "protocol/features.h"
#include "protocol/file_key.h"
#include "table/timeline.h"

namespace upriver {
namespace {

/// Takes versions in order, and follows the live files through each unbroken run of them.
class Surveyor {
 public:
  Surveyor(const TableHandle& table, const LogListing& listing, const AddVisitor& on_add)
      : table_(table), listing_(listing), on_add_(on_add) {}

  /// `actions` is null if the commit is absent or damaged.
  void Visit(Version version, const Actions* actions, bool needs_no_predecessor) {
    if (actions != nullptr) NoteRetired(version, *actions);
    try {
      if (actions != nullptr && reached_ == version - 1) return Extend(version, *actions);
      EndRun();
      if (needs_no_predecessor && FindSegment(listing_, version)) StartRun(version);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      EndRun();
      survey.refused.emplace(version, error);
    }
  }

  void EndRun() {
    if (!reached_) return;
    for (const auto& [key, spans] : live_.by_key) Close(spans, *reached_);
    live_ = {};
    survey.rebuildable.back().last = *std::exchange(reached_, std::nullopt);
  }

  LogSurvey survey;

 private:
  struct SpanIndexes {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  void StartRun(Version version) {
    const FileList files =
        table_.At(listing_, version)
            ->Files(table_.context(), on_add_ ? FileDetail::kStatistics : FileDetail::kIdentity);
    survey.rebuildable.push_back({version, version});
    reached_ = version;
    files.ForEach([&](const DataFile& file) {
      if (const auto [entry, is_new] = live_.by_key.try_emplace(FileKey(file)); is_new)
        Open(file, entry->second);
    });
  }

  void Extend(Version version, const Actions& actions) {
    if (actions.protocol) table_.log().RequireReadable(*actions.protocol);
    reached_ = version;
    live_.Apply(
        actions, [&](const DataFile&, SpanIndexes spans) { Close(spans, version - 1); },
        [&](const DataFile& file, SpanIndexes& spans, bool is_new) {
          if (is_new) Open(file, spans);
        });
  }

  void Open(const DataFile& file, SpanIndexes& spans) {
    spans.begin = survey.spans.size();
    for (std::string& location : table_.files().NeededBy(file)) {
      survey.spans.push_back({std::move(location), {*reached_, *reached_}});
    }
    spans.end = survey.spans.size();
    if (on_add_) on_add_(file, spans.begin);
  }

  void Close(SpanIndexes spans, Version last) {
    for (std::size_t i = spans.begin; i < spans.end; ++i) survey.spans[i].versions.last = last;
  }

  void NoteRetired(Version version, const Actions& actions) {
    for (const auto* files : {&actions.removes, &actions.change_files}) {
      for (const DataFile& file : *files) {
        for (std::string& location : table_.files().NeededBy(file)) {
          survey.retired.push_back({std::move(location), version, file.time});
        }
      }
    }
  }

  const TableHandle& table_;
  const LogListing& listing_;
  const AddVisitor& on_add_;
  std::optional<Version> reached_;
  LiveFiles<SpanIndexes> live_;
};

}  // namespace

LogSurvey SurveyLog(const TableHandle& table, const LogListing& listing, const AddVisitor& on_add) {
  std::set<Version> fresh_starts = {0};
  for (const Checkpoint& checkpoint : listing.checkpoints) fresh_starts.insert(checkpoint.version);
  for (const LogFile& compaction : listing.compactions) fresh_starts.insert(compaction.last_version);
  std::vector<Version> versions;
  std::ranges::set_union(fresh_starts, listing.commits | std::views::transform(&LogFile::version),
                         std::back_inserter(versions));

  constexpr std::size_t kWindow = 256;
  Surveyor surveyor(table, listing, on_add);
  LogSurvey& survey = surveyor.survey;
  ProgressMeter progress(table.context(), "reading commits", std::ssize(versions));
  Time time;
  for (std::size_t start = 0; start < versions.size(); start += kWindow) {
    std::vector<std::variant<std::monostate, Actions, Error>> read(
        std::min(kWindow, versions.size() - start));
    ParallelFor(read.size(), table.io_threads(), [&](std::size_t i) {
      try {
        if (const LogFile* commit = listing.FindCommit(versions[start + i]))
          read[i] = table.log().ReadCommit(*commit);
      } catch (const Error& error) {
        if (!IsUnreadable(error)) throw;
        read[i] = error;
      }
      progress.Advance();
    });
    for (std::size_t i = 0; i < read.size(); ++i) {
      const Version version = versions[start + i];
      const auto* actions = std::get_if<Actions>(&read[i]);
      if (const auto* error = std::get_if<Error>(&read[i])) survey.damaged_commits.emplace(version, *error);
      if (const LogFile* commit = listing.FindCommit(version)) {
        const auto info = actions != nullptr ? actions->info : std::nullopt;
        time = std::max(time,
                        LatestClaim(*commit, WithoutImplausibleTime(info, *commit, table.context().now())));
        survey.commits.push_back({version, time});
      }
      surveyor.Visit(version, actions, fresh_starts.contains(version));
    }
  }
  surveyor.EndRun();
  const auto is_unsupported = [](const auto& entry) {
    return entry.second.code() == ErrorCode::kUnsupported;
  };
  if (std::ranges::any_of(survey.refused, is_unsupported)) RequireCatalogIfManaged(table, listing);
  return std::move(survey);
}

void RequireCatalogIfManaged(const TableHandle& table, const LogListing& listing) {
  try {
    table.At(listing, listing.latest());
  } catch (const CatalogNeeded&) {
    throw;
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
  }
}

std::optional<Time> LogSurvey::SupersededAt(Version version) const {
  const auto next = std::ranges::upper_bound(commits, version, {}, &DatedCommit::version);
  return next != commits.end() ? std::optional(next->time) : std::nullopt;
}

Time LatestClaim(const LogFile& commit, const std::optional<CommitInfo>& info) {
  const Time file = commit.object.modified;
  if (!info) return file;
  return std::max({file, info->timestamp.value_or(file), info->in_commit_timestamp.value_or(file)});
}

const VersionRange* FindRange(const std::vector<VersionRange>& ranges, Version version) {
  const auto range = std::ranges::lower_bound(ranges, version, {}, &VersionRange::last);
  return range != ranges.end() && range->first <= version ? &*range : nullptr;
}

std::vector<VersionRange> Subtract(const std::vector<VersionRange>& ranges, std::vector<VersionRange> holes) {
  std::ranges::sort(holes, {}, &VersionRange::first);
  std::vector<VersionRange> left;
  const auto keep = [&](Version first, Version last) {
    if (first > last) return;
    if (left.empty() || left.back().last + 1 < first) left.push_back({first, last});
    left.back().last = last;
  };
  auto hole = holes.begin();
  Version next = 0;  // The first version past all the holes seen.
  for (const VersionRange& range : ranges) {
    next = std::max(next, range.first);
    for (; hole != holes.end() && hole->first <= range.last; ++hole) {
      keep(next, hole->first - 1);
      next = std::max(next, hole->last + 1);
    }
    keep(next, range.last);
  }
  return left;
}

}  // namespace upriver
