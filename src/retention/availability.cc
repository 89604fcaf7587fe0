#include "retention/availability.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "parquet/parquet_file.h"
#include "protocol/file_key.h"

namespace upriver {

namespace {

/// The size at each location, and nothing where there is no file. Unless `is_exact`, any number may stand for
/// it.
std::vector<std::optional<std::int64_t>> FindSizes(const DeltaLog& log,
                                                   const std::vector<std::string>& locations, bool is_exact) {
  const bool many = locations.size() > kMostFilesToAskFor;
  const bool remote = IsRemote(log.root());
  // A disk lists names alone.
  const bool lists = many && (remote || !is_exact);
  const std::string prefix = JoinLocation(log.root(), "");
  std::vector<ObjectInfo> listed;
  if (lists) {
    const auto enter = [](std::string_view folder) { return folder != "_delta_log"; };
    listed = log.store().List(log.root(), {.recursive = true, .names_only = !is_exact, .enter = enter});
  }
  std::vector<std::optional<std::int64_t>> sizes(locations.size());
  ParallelFor(locations.size(), remote || many ? log.io_threads() : 1, [&](std::size_t i) {
    const std::string_view location = locations[i];
    if (lists && location.starts_with(prefix)) {
      const std::string_view name = location.substr(prefix.size());
      const auto found = std::ranges::lower_bound(listed, name, std::less<>(), &ObjectInfo::name);
      if (found != listed.end() && found->name == name) sizes[i] = found->size_bytes;
      // On a disk, a path may also lead through a link, which no listing enters.
      if (sizes[i] || remote) return;
    }
    if (const auto object = log.store().Stat(locations[i])) sizes[i] = object->size_bytes;
  });
  return sizes;
}

}  // namespace

std::vector<bool> FindMissing(const DeltaLog& log, const std::vector<std::string>& locations) {
  std::vector<bool> missing;
  for (const auto& size : FindSizes(log, locations, false)) missing.push_back(!size);
  return missing;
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

void RequireIntactFiles(const DeltaLog& log, Version version, const FileList& files,
                        std::string_view action) {
  std::vector<std::string> locations;
  std::vector<std::pair<std::size_t, std::int64_t>> logged_sizes;
  for (const FileColumns& chunk : files.chunks) {
    for (const std::int32_t row : chunk.rows) {
      logged_sizes.emplace_back(locations.size(), chunk.size_bytes(row));
      const DataFile file{.path = std::string(chunk.path(row)),
                          .deletion_vector = chunk.deletion_vector(row)};
      std::ranges::move(NeededLocations(log.root(), file), std::back_inserter(locations));
    }
  }
  const auto sizes = FindSizes(log, locations, true);
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (!sizes[i]) missing.push_back(locations[i]);
  }
  if (!missing.empty()) ThrowFilesGone(log, version, missing, action);
  for (const auto& [i, logged] : logged_sizes) {
    try {
      // Some writers log a wrong size for a sound file.
      if (sizes[i] != logged) ParquetFile(log.store(), locations[i], sizes[i]).rows();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorrupt) throw;
      throw Error(error.code(),
                  Format("cannot {} version {} of {}: {} is damaged: it has {} bytes, and the log says {}",
                         action, version, log.root(), locations[i], *sizes[i], logged),
                  "put it back from a backup; `upriver verify --at` checks another version");
    }
  }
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
