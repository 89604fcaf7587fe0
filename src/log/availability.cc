#include "log/availability.h"

#include <algorithm>
#include <unordered_map>

#include "base/parallel.h"
#include "base/text.h"
#include "protocol/features.h"
#include "protocol/file_key.h"

namespace upriver {
namespace {

/// Follows the live files through consecutive versions.
class SpanTracker {
 public:
  SpanTracker(const DeltaLog& log, LogSurvey& survey) : root_(log.root()), survey_(survey) {}

  void Add(const DataFile& file, Version version) {
    const auto [entry, is_new] = live_.try_emplace(FileKey(file));
    if (!is_new) return;
    for (std::string& location : NeededLocations(root_, file)) {
      entry->second.push_back(survey_.spans.size());
      survey_.spans.push_back({std::move(location), {version, version}});
    }
  }

  void Remove(const DataFile& file, Version version) {
    const auto entry = live_.extract(FileKey(file));
    if (!entry) return;
    for (const std::size_t span : entry.mapped()) {
      survey_.spans[span].versions.last = version - 1;
      survey_.spans[span].removed = file.time;
    }
  }

  void Finish(Version last) {
    for (const auto& [key, spans] : live_) {
      for (const std::size_t span : spans) survey_.spans[span].versions.last = last;
    }
  }

 private:
  std::string root_;
  LogSurvey& survey_;
  std::unordered_map<std::string, std::vector<std::size_t>> live_;
};

bool IsUnreadable(const Error& error) {
  return error.code() == ErrorCode::kCorrupt || error.code() == ErrorCode::kVersionUnavailable ||
         error.code() == ErrorCode::kUnsupported;
}

/// Surveys from the start of `range` for as long as commits can be read, and gives the last version reached.
std::optional<Version> SurveyRun(const DeltaLog& log, const LogListing& listing, VersionRange range,
                                 LogSurvey& survey) {
  FileList files;
  try {
    files = TableState::Load(log, listing, range.first)->Files(FileDetail::kIdentity);
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    return std::nullopt;
  }
  SpanTracker tracker(log, survey);
  files.ForEach([&](const DataFile& file) { tracker.Add(file, range.first); });
  constexpr Version kWindow = 256;
  ProgressMeter progress(log.shared_context(), "reading commits", range.last - range.first);
  Version reached = range.first;
  for (bool whole = true; whole && reached < range.last;) {
    std::vector<std::optional<Actions>> commits(std::min(kWindow, range.last - reached));
    ParallelFor(commits.size(), log.io_threads(), [&](std::size_t i) {
      try {
        Actions actions = log.ReadCommit(reached + 1 + static_cast<Version>(i));
        if (actions.protocol) RequireReadable(*actions.protocol, log.root());
        commits[i] = std::move(actions);
      } catch (const Error& error) {
        if (!IsUnreadable(error)) throw;
      }
      progress.Advance();
    });
    for (const auto& commit : commits) {
      whole = commit.has_value();
      if (!whole) break;
      ++reached;
      for (const DataFile& file : commit->removes) tracker.Remove(file, reached);
      for (const DataFile& file : commit->adds) tracker.Add(file, reached);
    }
  }
  tracker.Finish(reached);
  return reached;
}

/// The next version after `after` that does not rest on the commits before it.
std::optional<Version> NextFreshStart(const LogListing& listing, Version after) {
  std::optional<Version> next;
  const auto consider = [&](Version version) {
    if (version > after) next = std::min(next.value_or(version), version);
  };
  for (const Checkpoint& checkpoint : listing.checkpoints) consider(checkpoint.version);
  for (const LogFile& compaction : listing.compactions) consider(compaction.last_version);
  return next;
}

}  // namespace

LogSurvey SurveyLog(const DeltaLog& log, const LogListing& listing) {
  LogSurvey survey;
  for (const VersionRange& range : RebuildableRanges(listing)) {
    for (std::optional<Version> first = range.first; first && *first <= range.last;) {
      const auto reached = SurveyRun(log, listing, {*first, range.last}, survey);
      if (reached) survey.rebuildable.push_back({*first, *reached});
      first = NextFreshStart(listing, reached.value_or(*first));
    }
  }
  return survey;
}

std::vector<bool> FindMissing(const DeltaLog& log, const std::vector<std::string>& locations) {
  // A listing gives a thousand names per request, but of the whole table; on a disk it also follows no link.
  constexpr std::size_t kMostToAskFor = 256;
  const std::string prefix = JoinLocation(log.root(), "");
  std::vector<ObjectInfo> listed;
  if (locations.size() > kMostToAskFor) {
    listed = log.store().List(log.root(),
                              {.recursive = true, .names_only = true, .enter = [](std::string_view folder) {
                                 return folder != "_delta_log";
                               }});
  }
  std::vector<char> missing(locations.size());
  const bool worth_threads = IsRemote(log.root()) || locations.size() > kMostToAskFor;
  ParallelFor(locations.size(), worth_threads ? log.io_threads() : 1, [&](std::size_t i) {
    const std::string_view location = locations[i];
    const bool seen =
        location.starts_with(prefix) &&
        std::ranges::binary_search(listed, location.substr(prefix.size()), std::less<>(), &ObjectInfo::name);
    missing[i] = static_cast<char>(!seen && !log.store().Stat(locations[i]));
  });
  return {missing.begin(), missing.end()};
}

std::vector<VersionRange> ReadableRanges(const DeltaLog& log, const LogSurvey& survey) {
  std::vector<std::string> locations;
  for (const FileSpan& span : survey.spans) locations.push_back(span.location);
  const std::vector<bool> missing = FindMissing(log, locations);
  std::vector<VersionRange> lost;
  for (std::size_t i = 0; i < missing.size(); ++i) {
    if (missing[i]) lost.push_back(survey.spans[i].versions);
  }
  std::ranges::sort(lost, {}, &VersionRange::first);
  std::vector<VersionRange> readable;
  auto gap = lost.begin();
  for (VersionRange rest : survey.rebuildable) {
    for (; gap != lost.end() && gap->first <= rest.last; ++gap) {
      if (gap->first > rest.first) readable.push_back({rest.first, gap->first - 1});
      rest.first = std::max(rest.first, gap->last + 1);
    }
    if (rest.first <= rest.last) readable.push_back(rest);
  }
  return readable;
}

void RequireFiles(const DeltaLog& log, Version version, const std::vector<const DataFile*>& files,
                  std::string_view action) {
  std::vector<std::string> locations;
  for (const DataFile* file : files)
    std::ranges::move(NeededLocations(log.root(), *file), std::back_inserter(locations));
  const std::vector<bool> is_missing = FindMissing(log, locations);
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (is_missing[i]) missing.push_back(locations[i]);
  }
  if (!missing.empty()) ThrowFilesGone(log, version, missing, action);
}

void ThrowFilesGone(const DeltaLog& log, Version version, const std::vector<std::string>& missing,
                    std::string_view action) {
  std::optional<Version> before;
  std::optional<Version> after;
  for (const VersionRange& range : ReadableRanges(log, SurveyLog(log, log.List(ListDetail::kNames)))) {
    if (range.first < version) before = std::min(range.last, version - 1);
    if (range.last > version && !after) after = std::max(range.first, version + 1);
  }
  std::string hint = "no other version is readable either; put back the files from a backup";
  if (before && after) {
    hint = Format("the nearest readable versions are {} and {}", *before, *after);
  } else if (before || after) {
    hint = Format("the nearest readable version is {}", before ? *before : *after);
  }
  throw Error(ErrorCode::kVersionUnavailable,
              Format("cannot {} version {} of {}: {} that it needs {} vacuumed or deleted, such as {}",
                     action, version, log.root(), Plural(std::ssize(missing), "file"),
                     missing.size() == 1 ? "was" : "were", missing[0]),
              hint);
}

}  // namespace upriver
