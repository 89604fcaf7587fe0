#include "retention/deleters.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "protocol/properties.h"
#include "retention/survey.h"
#include "table/side_files.h"
#include "table/timeline.h"

namespace upriver {
namespace {

constexpr std::string_view kCleanupKind = "cleanup";
const std::string kKeepsFrom = "keepsFrom";

void EndVacuum(std::vector<UnfinishedVacuum>& open, const CommitInfo& end) {
  const auto named = end.parameters ? FindValue(*end.parameters, kStartVersion) : std::nullopt;
  // Our own END names its START. Another engine's ends the last vacuum that another engine started.
  for (std::size_t i = open.size(); i-- > 0;) {
    const bool is_ended =
        named ? ParseInt(*named) == open[i].version : !open[i].engine.starts_with("upriver");
    if (!is_ended) continue;
    open.erase(open.begin() + static_cast<std::ptrdiff_t>(i));
    return;
  }
}

}  // namespace

std::vector<UnfinishedVacuum> UnfinishedVacuums(const TableHandle& table, Version first, Version last) {
  const Time lapsed = table.context().now() - kAnnouncementLife;
  std::vector<LogFile> commits = table.log().ListInPlace(ListDetail::kTimes, first).commits;
  std::erase_if(commits, [&](const LogFile& commit) { return commit.version > last; });
  const auto recent =
      std::ranges::find_if(commits, [&](const LogFile& commit) { return commit.object.modified > lapsed; });
  constexpr std::ptrdiff_t kAlsoRead = 4;  // In case they record later times than their files have.
  commits.erase(commits.begin(), recent - std::min(kAlsoRead, recent - commits.begin()));

  std::vector<std::optional<CommitInfo>> infos(commits.size());
  ProgressMeter progress(table.context(), "looking for a running vacuum", std::ssize(commits));
  ParallelFor(commits.size(), table.io_threads(), [&](std::size_t i) {
    try {
      infos[i] =
          WithoutImplausibleTime(*table.log().ReadCommitInfo(commits[i]), commits[i], table.context().now());
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
    }
    progress.Advance();
  });

  std::vector<UnfinishedVacuum> open;
  for (std::size_t i = 0; i < commits.size(); ++i) {
    const auto& info = infos[i];
    if (info && info->operation == kVacuumStart) {
      open.push_back(
          {commits[i].version, LatestClaim(commits[i], info), info->engine_info.value_or("another engine")});
    }
    if (info && info->operation == kVacuumEnd) EndVacuum(open, *info);
  }
  std::erase_if(open, [&](const UnfinishedVacuum& vacuum) { return vacuum.started <= lapsed; });
  return open;
}

std::string AnnounceCleanup(const TableHandle& table, Version keeps_from) {
  return WriteSideFile(table, kCleanupKind, {{kKeepsFrom, std::to_string(keeps_from)}});
}

std::vector<UnfinishedCleanup> UnfinishedCleanups(const TableHandle& table) {
  std::vector<UnfinishedCleanup> cleanups;
  for (const SideFile& file : ReadSideFiles(table, kCleanupKind)) {
    cleanups.push_back({file.name, NumberProperty(file.fields, kKeepsFrom).value_or(INT64_MAX),
                        file.modified <= table.context().now() - kAnnouncementLife});
  }
  return cleanups;
}

void DeleteAsAnnounced(const TableHandle& table, const std::vector<std::string>& locations, Time announced,
                       const std::function<bool()>& stands, std::int64_t& deleted) {
  constexpr std::size_t kBatch = 3000;
  ProgressMeter progress(table.context(), "deleting files", std::ssize(locations));
  for (auto next = locations.begin(); next != locations.end();) {
    table.context().ThrowIfCancelled();
    if (!stands() || table.context().now() - announced > kAnnouncementLife / 2) {
      throw Error(
          ErrorCode::kConflict,
          Format("stopped deleting from {} after {}: this run was declared dead, or has taken over {}",
                 table.root(), Plural(deleted, "file"), FormatDuration(kAnnouncementLife / 2)),
          "run it again to delete the rest");
    }
    const std::vector batch(next, next + std::min<std::ptrdiff_t>(kBatch, locations.end() - next));
    table.store().Delete(batch);
    next += std::ssize(batch);
    deleted += std::ssize(batch);
    progress.Advance(std::ssize(batch));
  }
}

}  // namespace upriver
