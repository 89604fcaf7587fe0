#include "retention/availability.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "parquet/parquet_file.h"
#include "protocol/file_key.h"
#include "retention/bring_back.h"

namespace upriver {

std::vector<VersionRange> ReadableRanges(const TableHandle& table, const LogSurvey& survey) {
  std::vector<std::string> locations;
  for (const FileSpan& span : survey.spans) locations.push_back(span.location);
  const std::vector<bool> missing = table.files().FindMissing(table.context(), locations);
  std::vector<VersionRange> lost;
  for (std::size_t i = 0; i < missing.size(); ++i) {
    if (missing[i]) lost.push_back(survey.spans[i].versions);
  }
  return Subtract(survey.rebuildable, std::move(lost));
}

void RequireFiles(const TableHandle& table, Version version, const std::vector<const DataFile*>& files,
                  std::string_view action) {
  std::vector<std::string> locations;
  for (const DataFile* file : files)
    std::ranges::move(table.files().NeededBy(*file), std::back_inserter(locations));
  const std::vector<bool> is_missing = table.files().FindMissing(table.context(), locations);
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (is_missing[i]) missing.push_back(locations[i]);
  }
  if (!missing.empty()) ThrowFilesGone(table, version, missing, action);
}

void RequireIntactFiles(const TableHandle& table, Version version, const FileList& files,
                        std::string_view action) {
  RequireReachableFiles(table, version, files, action);
  if (table.archive().has_found_any()) BringBack(table, files.ToVector());
}

void RequireReachableFiles(const TableHandle& table, Version version, const FileList& files,
                           std::string_view action) {
  std::vector<std::string> locations;
  std::vector<std::pair<std::size_t, std::int64_t>> logged_sizes;
  for (const FileColumns& chunk : files.chunks) {
    for (const std::int32_t row : chunk.rows) {
      logged_sizes.emplace_back(locations.size(), chunk.size_bytes(row));
      const DataFile file{.path = std::string(chunk.path(row)),
                          .deletion_vector = chunk.deletion_vector(row)};
      std::ranges::move(table.files().NeededBy(file), std::back_inserter(locations));
    }
  }
  const auto sizes = table.files().FindSizes(table.context(), locations);
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (!sizes[i]) missing.push_back(locations[i]);
  }
  if (!missing.empty()) ThrowFilesGone(table, version, missing, action);
  for (const auto& [i, logged] : logged_sizes) {
    try {
      // Some writers log a wrong size for a sound file.
      if (sizes[i] != logged)
        table.files().Open({.path = ToUri(locations[i]), .size_bytes = *sizes[i]}).rows();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorrupt) throw;
      throw Error(error.code(),
                  Format("cannot {} version {} of {}: {} is damaged: it has {} bytes, and the log says {}",
                         action, version, table.root(), locations[i], *sizes[i], logged),
                  "put it back from a backup; `upriver verify --at` checks another version");
    }
  }
}

void ThrowFilesGone(const TableHandle& table, Version version, const std::vector<std::string>& missing,
                    std::string_view action) {
  std::optional<Version> before;
  std::optional<Version> after;
  const LogListing listing = table.log().List(ListDetail::kNames);
  for (const VersionRange& range : ReadableRanges(table, SurveyLog(table, listing))) {
    if (range.first < version) before = std::min(range.last, version - 1);
    if (range.last > version && !after) after = std::max(range.first, version + 1);
  }
  std::string hint = "no other version is readable either; put back the files from a backup";
  if (before && after) {
    hint = Format("the nearest readable versions are {} and {}", *before, *after);
  } else if (before || after) {
    hint = Format("the nearest readable version is {}", before ? *before : *after);
  }
  // Vacuum never takes a file of the latest version, so that is damage.
  if (version == listing.latest()) hint += "; `upriver repair --dry-run` shows how this one can be mended";
  hint += UndeleteHint(table.store(), missing[0], version);
  throw Error(ErrorCode::kVersionUnavailable,
              Format("cannot {} version {} of {}: {} that it needs {} vacuumed or deleted, such as {}",
                     action, version, table.root(), Plural(std::ssize(missing), "file"),
                     missing.size() == 1 ? "was" : "were", missing[0]),
              hint);
}

}  // namespace upriver
