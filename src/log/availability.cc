#include "log/availability.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "protocol/file_key.h"

namespace upriver {

std::vector<bool> FindMissing(const DeltaLog& log, const std::vector<std::string>& locations) {
  const bool many = locations.size() > kMostFilesToAskFor;
  const bool remote = IsRemote(log.root());
  const std::string prefix = JoinLocation(log.root(), "");
  std::vector<ObjectInfo> listed;
  if (many) {
    const auto enter = [](std::string_view folder) { return folder != "_delta_log"; };
    listed = log.store().List(log.root(), {.recursive = true, .names_only = true, .enter = enter});
  }
  std::vector<char> missing(locations.size());
  ParallelFor(locations.size(), remote || many ? log.io_threads() : 1, [&](std::size_t i) {
    const std::string_view location = locations[i];
    const bool covered = many && location.starts_with(prefix);
    if (covered && std::ranges::binary_search(listed, location.substr(prefix.size()), std::less<>(),
                                              &ObjectInfo::name)) {
      return;
    }
    // On a disk, a path may also lead through a link, which no listing enters.
    missing[i] = static_cast<char>((covered && remote) || !log.store().Stat(locations[i]));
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
  return Subtract(survey.rebuildable, std::move(lost));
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
