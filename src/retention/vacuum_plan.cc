#include "retention/vacuum_plan.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <unordered_set>

#include "base/text.h"
#include "retention/bring_back.h"
#include "retention/expiry.h"
#include "table/commit_review.h"
#include "table/tags.h"

namespace upriver {
namespace {

std::string_view LeafOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Spark's rule, for one file or folder.
bool IsHidden(std::string_view name, const TableDefinition& definition) {
  if (name == "metadata") return definition.properties().contains("delta.universalFormat.enabledFormats");
  const std::string_view leaf = LeafOf(name);
  if (!leaf.empty() && leaf[0] != '.' && leaf[0] != '_') return false;
  const auto names_partition = [&](const Field& field) { return leaf.starts_with(field.name + "="); };
  return !leaf.starts_with("_change_data") && !leaf.starts_with("_delta_index") &&
         std::ranges::none_of(definition.partition_fields(), names_partition);
}

bool IsListable(std::string_view name, const TableDefinition& definition) {
  for (; !IsHidden(name, definition); name = name.substr(0, name.rfind('/'))) {
    if (name.find('/') == std::string_view::npos) return true;
  }
  return false;
}

class Planner {
 public:
  Planner(const TableHandle& table, const TableState& latest, const VacuumListing& listing)
      : latest_(latest), table_(table), files_(listing.files), prefix_(JoinLocation(table_.root(), "")) {}

  VacuumPlan Plan(VacuumCutoffs cutoffs) {
    VacuumPlan plan{.pinned = PinnedVersions(table_)};
    const LogListing listing = ListUpToLatest();
    const LogSurvey survey = SurveyLog(table_, listing);
    RequireSoundLog(survey, plan.pinned);
    const auto uses = LastUses(table_, latest_, survey, plan.pinned);
    std::vector<bool> doomed = Expired(uses, cutoffs);
    if (!plan.pinned.empty())
      FindHeld(survey, doomed, Expired(LastUses(table_, latest_, survey, {}), cutoffs), plan);
    SpareFilesOfCutCommits(listing, uses, doomed);
    SpareFilesLostByArchives(survey, doomed);
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (doomed[i]) plan.files.push_back(files_[i]);
    }

    std::vector<VersionRange> lost;
    std::vector<VersionRange> losing;
    for (const FileSpan& span : survey.spans) {
      const ObjectInfo* file = FindListed(span.location);
      if (file != nullptr && doomed[file - files_.data()]) losing.push_back(span.versions);
      if (file == nullptr && IsGone(span)) lost.push_back(span.versions);
    }
    const std::vector<VersionRange> readable = Subtract(survey.rebuildable, std::move(lost));
    plan.ended = Subtract(readable, Subtract(readable, std::move(losing)));
    for (const Version version : plan.pinned) {
      if (version > latest_.version() || FindRange(readable, version) != nullptr) continue;
      table_.context().Warn(
          Format("the tagged version {} has already lost files; the rest are kept", version));
    }
    return plan;
  }

 private:
  using LastUseByLocation = std::unordered_map<std::string, Time>;

  /// For each listed file, whether it may go.
  std::vector<bool> Expired(const LastUseByLocation& uses, VacuumCutoffs cutoffs) const {
    const auto aliased = AliasedLeaves(uses, cutoffs.logged);
    std::vector<bool> expired(files_.size());
    for (std::size_t i = 0; i < files_.size(); ++i) {
      const ObjectInfo& file = files_[i];
      const auto use = uses.find(prefix_ + file.name);
      const bool is_old = use == uses.end() ? file.modified < cutoffs.orphan
                                            : std::max(file.modified, use->second) < cutoffs.logged;
      expired[i] = is_old && !file.is_link && !aliased.contains(std::string(LeafOf(file.name)));
    }
    return expired;
  }

  void FindHeld(const LogSurvey& survey, const std::vector<bool>& doomed,
                const std::vector<bool>& doomed_untagged, VacuumPlan& plan) const {
    const auto is_held = [&](std::size_t i) { return doomed_untagged[i] && !doomed[i]; };
    for (std::size_t i = 0; i < files_.size(); ++i) plan.held_files += is_held(i) ? 1 : 0;
    for (const FileSpan& span : survey.spans) {
      const ObjectInfo* file = FindListed(span.location);
      if (file == nullptr || !is_held(file - files_.data())) continue;
      plan.holding.insert(std::ranges::lower_bound(plan.pinned, span.versions.first),
                          std::ranges::upper_bound(plan.pinned, span.versions.last));
    }
  }

  /// A file that the log never names may be one whose add action was lost, and the only copy of its rows.
  void SpareFilesOfCutCommits(const LogListing& listing, const LastUseByLocation& uses,
                              std::vector<bool>& doomed) const {
    std::vector<std::size_t> orphans;
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (doomed[i] && !uses.contains(prefix_ + files_[i].name)) orphans.push_back(i);
    }
    if (orphans.empty()) return;
    const std::vector<Problem> problems = ReviewCommits(table_, listing).problems;
    if (problems.empty()) return;
    for (const std::size_t i : orphans) doomed[i] = false;
    table_.context().Warn(
        Format("keeping {} that the log does not name, because it may have lost actions: see {} in "
               "`upriver verify`",
               Plural(std::ssize(orphans), "file"), problems[0].location));
  }

  /// Whoever archives a table counts on the archive, so its loss must not be made final.
  void SpareFilesLostByArchives(const LogSurvey& survey, std::vector<bool>& doomed) const {
    std::vector<std::size_t> indices;
    std::vector<ObjectInfo> files;
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (!doomed[i]) continue;
      indices.push_back(i);
      files.push_back(files_[i]);
    }
    const std::vector<bool> is_lost = FindLostByArchives(table_, files);
    std::set<std::string> spared;
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (!is_lost[i]) continue;
      doomed[indices[i]] = false;
      spared.insert(prefix_ + files[i].name);
    }
    if (spared.empty()) return;
    const std::string& example = *spared.begin();
    Version version = latest_.version();
    if (const auto span = std::ranges::find(survey.spans, example, &FileSpan::location);
        span != survey.spans.end()) {
      version = span->versions.last;
    } else if (const auto retired = std::ranges::find(survey.retired, example, &RetiredFile::location);
               retired != survey.retired.end()) {
      version = retired->version;
    }
    table_.context().Warn(
        Format("keeping {} that the table's archive has lost, such as {}; `upriver archive --at {}` copies "
               "such files again, and the next vacuum then deletes them",
               Plural(std::ssize(spared), "file"), example, version));
  }

  LogListing ListUpToLatest() const {
    // A listing made while others commit can skip one of their files, so it ends where `latest_` does.
    LogListing listing = table_.log().ListTable(ListDetail::kTimes);
    const auto is_later = [&](const LogFile& file) { return file.last_version > latest_.version(); };
    std::erase_if(listing.commits, is_later);
    std::erase_if(listing.compactions, is_later);
    std::erase_if(listing.checkpoints, [&](const Checkpoint& c) { return c.version > latest_.version(); });
    return listing;
  }

  void RequireSoundLog(const LogSurvey& survey, const std::vector<Version>& pinned) const {
    if (!survey.damaged_commits.empty()) {
      const Error& error = survey.damaged_commits.begin()->second;
      throw Error(error.code(), error.what(),
                  "try again, or put back that commit; `upriver verify` says more");
    }
    if (const auto hint = table_.log().CheckpointHint();
        hint > latest_.version() && table_.log().List(ListDetail::kNames, *hint).empty()) {
      throw Error(
          ErrorCode::kCorrupt,
          Format("_last_checkpoint names version {}, but the log ends at {}", *hint, latest_.version()),
          Format("put back the later commits, or if there were none remove {}",
                 table_.log().Locate("_last_checkpoint")));
    }
    for (const Version version : pinned) {
      if (version > latest_.version() || FindRange(survey.rebuildable, version) != nullptr) continue;
      throw Error(ErrorCode::kVersionUnavailable,
                  Format("version {} is tagged, but the log can no longer say which files it needs", version),
                  "put back its log files, or pass --archive if an archive has them, or drop the tag");
    }
  }

  const ObjectInfo* FindListed(std::string_view location) const {
    if (!location.starts_with(prefix_)) return nullptr;
    location.remove_prefix(prefix_.size());
    const auto found = std::ranges::lower_bound(files_, location, std::less<>(), &ObjectInfo::name);
    return found != files_.end() && found->name == location ? &*found : nullptr;
  }

  /// The log may reach a listed file by another road: a link, `..`, another scheme, a former location. So
  /// where a needed path is not plainly a listed file, every file with the same last name stays.
  std::unordered_set<std::string> AliasedLeaves(const LastUseByLocation& uses, Time cutoff) const {
    std::unordered_set<std::string> leaves;
    for (const auto& [location, last_use] : uses) {
      if (last_use < cutoff) continue;
      const ObjectInfo* file = FindListed(location);
      if (file != nullptr && !file->is_link) continue;
      leaves.emplace(LeafOf(location));
      std::error_code absent;
      if (!IsRemote(location)) leaves.insert(std::filesystem::canonical(location, absent).filename());
    }
    return leaves;
  }

  /// For a file that was not listed. One that the latest version lacks may send its owner back to older ones.
  bool IsGone(const FileSpan& span) const {
    if (!span.location.starts_with(prefix_)) return false;
    const bool is_live = span.versions.last == latest_.version();
    const bool listing_decides = IsRemote(prefix_) && !is_live &&
                                 IsListable(span.location.substr(prefix_.size()), latest_.definition());
    if (!listing_decides && table_.store().Stat(span.location)) return false;
    if (!is_live) return true;
    throw Error(ErrorCode::kCorrupt, Format("the latest version needs {}, which is missing", span.location),
                "put back that file, or restore a version that `upriver retention` shows as readable");
  }

  const TableState& latest_;
  const TableHandle& table_;
  const std::vector<ObjectInfo>& files_;
  std::string prefix_;
};

}  // namespace

std::int64_t VacuumPlan::size_bytes() const {
  std::int64_t total = 0;
  for (const ObjectInfo& file : files) total += file.size_bytes;
  return total;
}

VacuumListing ListForVacuum(const TableHandle& table, const TableState& latest) {
  std::set<std::string, std::less<>> folders;
  std::set<std::string> other_tables;
  const auto enter = [&](std::string_view folder) {
    if (folder.ends_with("/_delta_log")) other_tables.emplace(folder.substr(0, folder.rfind('/') + 1));
    if (IsHidden(folder, latest.definition())) return false;
    if (!folders.contains(folder)) folders.emplace(folder);
    return true;
  };
  std::vector<ObjectInfo> files = table.store().List(table.root(), {.recursive = true, .enter = enter});
  std::erase_if(files, [&](const ObjectInfo& file) {
    return IsHidden(file.name, latest.definition()) ||
           std::ranges::any_of(other_tables, [&](const auto& other) { return file.name.starts_with(other); });
  });
  for (const std::string& other : other_tables) {
    table.context().Warn(
        Format("{} holds another table, and is left alone", JoinLocation(table.root(), other)));
  }
  return {std::move(files), std::ssize(folders) + 1};
}

VacuumPlan PlanVacuum(const TableHandle& table, const TableState& latest, const VacuumListing& listing,
                      VacuumCutoffs cutoffs) {
  try {
    return Planner(table, latest, listing).Plan(cutoffs);
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    throw Error(error.code(), Format("cannot vacuum {} safely: {}", latest.root(), error.what()),
                error.hint());
  }
}

}  // namespace upriver
