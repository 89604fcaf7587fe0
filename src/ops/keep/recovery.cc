#include "ops/keep/recovery.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "integrity/check_archive.h"
#include "integrity/check_copies.h"
#include "integrity/check_files.h"
#include "retention/bring_back.h"
#include "retention/deleters.h"
#include "retention/guards.h"
#include "retention/vacuum_plan.h"
#include "storage/undeleted_store.h"
#include "table/archive_layout.h"
#include "table/archived_log.h"
#include "table/reference.h"
#include "table/tags.h"
#include "table/timeline.h"

namespace upriver {
namespace {

constexpr const char* kGoneText = "it is missing: vacuumed or deleted";

std::optional<Time> RecordedTimeOf(const std::string& commit, const std::string& location) {
  try {
    const auto info = ParseCommitInfo(commit, location);
    return info ? info->timestamp : std::nullopt;
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    return std::nullopt;
  }
}

/// An earlier table in the same folder may have left old versions of names that this one never used. They are
/// older than this table's first commit.
void DropEarlierTables(const TableHandle& table, std::vector<DeletedFile>& deleted) {
  Store& store = table.store();
  const std::string location = table.log().CommitLocation(0);
  const auto old = std::ranges::find(deleted, location, &DeletedFile::location);
  const auto live = old == deleted.end() ? store.Stat(location) : std::nullopt;
  if (old == deleted.end() && !live) return;
  const Time written = live ? live->modified : old->modified;
  const auto created =
      RecordedTimeOf(live ? store.Get(location).value_or("") : store.GetDeleted(*old), location);
  std::erase_if(deleted, [&](const DeletedFile& file) {
    if (file.modified >= written || file.location.find("/_sidecars/") != std::string::npos) return false;
    if (file.location.find(".checkpoint.") != std::string::npos) return true;
    // A table that was uploaded has its files in any order, so the commit's own time decides.
    const auto recorded = RecordedTimeOf(store.GetDeleted(file), file.location);
    return !recorded || !created || *recorded < *created;
  });
}

/// The deleted log files that may come back. If the whole log is gone, also the tags and the record of the
/// table's archives.
std::vector<DeletedFile> DeletedLogFiles(const TableHandle& table, const LogListing& in_place) {
  const std::string folder = table.log().Locate("");
  std::vector<DeletedFile> deleted = table.store().ListDeleted(folder);
  const std::vector<VersionRange> rebuildable = RebuildableRanges(in_place);
  std::erase_if(deleted, [&](const DeletedFile& file) {
    const std::string name = file.location.substr(folder.size());
    if (name.starts_with("_sidecars/")) return false;
    const auto version = ParseInt(name.substr(0, name.find('.')));
    if (!version) return true;
    // A repair may have set aside a torn commit at the end, or a bad checkpoint of a version that can be
    // read.
    if (name == CommitName(*version)) return !in_place.empty() && *version > in_place.latest();
    return name.find(".checkpoint.") == std::string::npos || FindRange(rebuildable, *version) != nullptr ||
           (!in_place.empty() && *version > in_place.latest());
  });
  if (deleted.empty()) return deleted;
  if (in_place.empty())
    std::ranges::move(table.store().ListDeleted(ArchiveRecordLocation(table.root())),
                      std::back_inserter(deleted));
  DropEarlierTables(table, deleted);
  if (in_place.empty())
    std::ranges::move(table.store().ListDeleted(JoinLocation(table.root(), "_tags/")),
                      std::back_inserter(deleted));
  return deleted;
}

class RecoveryPlanner {
 public:
  RecoveryPlanner(const TableHandle& table, const RepairOptions& options)
      : table_(table), options_(options), in_place_(table.log().List(ListDetail::kTimes)), view_(table) {
    const std::vector<DeletedFile> deleted = DeletedLogFiles(table, in_place_);
    for (const DeletedFile& file : deleted) deleted_.emplace(file.location, file);
    // The table's own store outlives the view.
    const StorePtr store(StorePtr(), &table.store());
    view_ = table.Through(MakeUndeletedStore(store, deleted)).Afresh(Reach::kWholeArchive);
    listing_ = view_.log().List(ListDetail::kTimes);
  }

  RecoveryPlan Plan() {
    if (listing_.empty() || in_place_.is_archive) return {};
    if (table_.archive().Find()->empty() && !IsRemote(table_.root())) return {};
    PlanDamagedCommits();
    if (!plan_.empty()) return std::move(plan_);

    const Version asked = ResolveVersion(view_, options_.at);
    const StatePtr latest = Load(listing_.latest());
    const StatePtr wanted = asked == listing_.latest() ? latest : Load(asked);
    PlanLogFiles(wanted.get());
    if (!plan_.is_asked_only_archived) plan_.asked = asked;
    for (const StatePtr& state : std::set{latest, wanted}) {
      if (state) AddNeededFiles(*state);
    }
    if (in_place_.empty() && latest) AddRecentHistory();
    if (const std::string record = ArchiveRecordLocation(table_.root()); deleted_.contains(record))
      needed_.emplace(record, listing_.latest());
    NoteEndOfArchive(latest.get());
    PlanMissingFiles();
    if (in_place_.empty()) PlanArchivedTags();
    if (view_.archive().has_found_any()) PlanDamagedFiles();
    if (IsRemote(table_.root())) PlanOverwrittenFiles();
    if (!plan_.empty() && latest) RequireListedUser(*latest, "repair the table");
    return std::move(plan_);
  }

 private:
  /// Null if the version cannot be rebuilt even so, which the rest of the repair reports.
  StatePtr Load(Version version) const {
    try {
      StatePtr state = view_.At(listing_, version);
      state->Files(table_.context(), FileDetail::kStatistics);
      return state;
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      return nullptr;
    }
  }

  /// Nothing unless a manifest vouches for the file.
  std::optional<FromArchive> FindLogFile(const std::string& location, std::optional<Time> commit_time) {
    const ArchiveLink::Archives archives = view_.archive().LastFound();
    for (const KnownArchive& archive : *archives) {
      const std::string prefix = JoinLocation(archive.root, "");
      if (!location.starts_with(prefix)) continue;
      if (!inventories_.contains(archive.root))
        inventories_[archive.root] =
            ReadInventory(table_.context(), table_.store(), archive.root, archive.ledger.number);
      const auto& held = inventories_[archive.root].held;
      if (const auto file = held.find(location.substr(prefix.size())); file != held.end())
        return FromArchive{location, file->second.sha256, commit_time};
    }
    return std::nullopt;
  }

  /// A commit that differs from the archive's and is whole may be the table's true one, and stays.
  void PlanDamagedCommits() {
    if (!view_.archive().has_found_any()) return;
    const ArchiveLink::Archives archives = view_.archive().LastFound();
    for (Problem& problem : CheckAgainstArchives(table_, in_place_, {})) {
      const Version version = problem.version.value_or(0);
      for (const KnownArchive& archive : *archives) {
        if (!archive.ledger.versions.contains(version) || version > archive.trusted_to) continue;
        const std::string copy = archive.OriginalCommit(version);
        if (!IsDamagedCopy(table_.log().FetchCommit(version).value_or(""),
                           table_.store().Get(copy).value_or("")))
          continue;
        if (auto source = FindLogFile(copy, archive.ledger.versions.at(version).time)) {
          plan_.log_files.push_back({problem, std::move(*source)});
          break;
        }
      }
    }
  }

  void PlanLogFile(Version version, const ObjectInfo& file, bool is_commit) {
    const Problem problem{is_commit ? "log" : "checkpoint", version, table_.log().Locate(file.name),
                          "it is missing: cleaned up or deleted", Flaw::kMissing};
    if (deleted_.contains(problem.location)) {
      plan_.log_files.push_back({problem, deleted_.at(problem.location)});
    } else if (!file.archived_at.empty()) {
      if (auto source =
              FindLogFile(file.archived_at, is_commit ? std::optional(file.modified) : std::nullopt))
        plan_.log_files.push_back({problem, std::move(*source)});
    }
  }

  /// The first version whose log files come back. Other engines need a log with no gap, so the version that
  /// was asked for gets its own only if every commit after it can be had.
  Version FirstLogVersion(const TableState* wanted) {
    const auto start_of = [&](Version version) {
      const auto segment = FindSegment(listing_, version);
      if (!segment) return version;
      return segment->checkpoint ? segment->checkpoint->version : Version{0};
    };
    const auto is_unbroken_from = [&](Version start) {
      const auto first = std::ranges::lower_bound(listing_.commits, start + 1, {}, &LogFile::version);
      return listing_.commits.end() - first == listing_.latest() - start;
    };
    Version first = start_of(listing_.latest());
    if (!in_place_.commits.empty()) first = std::min(first, in_place_.commits[0].version);
    const std::vector<VersionRange> ranges = RebuildableRanges(listing_);
    if (in_place_.empty() && !ranges.empty()) first = std::min(first, ranges.back().first);
    if (wanted == nullptr || start_of(wanted->version()) >= first) return first;
    const Version start = start_of(wanted->version());
    if (is_unbroken_from(start) || !UsesArchive(wanted->segment())) return start;
    plan_.is_asked_only_archived = true;
    return first;
  }

  void PlanLogFiles(const TableState* wanted) {
    const Version first = FirstLogVersion(wanted);
    for (const LogFile& commit : listing_.commits) {
      if (commit.version >= first) PlanLogFile(commit.version, commit.object, true);
    }
    for (const Checkpoint& checkpoint : listing_.checkpoints) {
      if (checkpoint.version < first) continue;
      for (const ObjectInfo& part : checkpoint.parts) PlanLogFile(checkpoint.version, part, false);
      if (!deleted_.contains(table_.log().Locate(checkpoint.parts[0].name))) continue;
      for (const std::string& sidecar :
           CheckpointReader(view_.shared_log(), checkpoint).SidecarLocations(table_.context()))
        needed_.emplace(sidecar, checkpoint.version);
    }
    std::ranges::stable_sort(plan_.log_files, std::greater<>(),
                             [](const Recovery& file) { return file.problem.version; });
  }

  void AddNeededFiles(const TableState& state) {
    definitions_[state.version()] = state.shared_definition();
    const DefinitionPtr definition = options_.deep ? state.shared_definition() : nullptr;
    state.Files(table_.context(), FileDetail::kStatistics).ForEach([&](DataFile file) {
      for (const std::string& location : table_.files().NeededBy(file)) {
        needed_.emplace(location, state.version());
        users_.emplace(location, checked_.size());
      }
      checked_.push_back({.file = std::move(file), .version = state.version(), .definition = definition});
    });
    const LogFile* commit = listing_.FindCommit(state.version());
    if (commit == nullptr) return;
    try {
      for (const DataFile& file : view_.log().ReadCommit(*commit).change_files)
        needed_.emplace(table_.files().Locate(file), state.version());
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
    }
  }

  /// A table that was deleted whole gets back its tags, and the past versions that no vacuum can have ended.
  /// Rows that were erased on purpose must not return unasked.
  void AddRecentHistory() {
    const LogSurvey survey = SurveyLog(view_, listing_);
    const Time cutoff = VacuumCutoff(view_, listing_, survey);
    Timeline timeline(view_);
    timeline.Prefetch(0, listing_.latest());
    Version first = 0;
    for (const DatedCommit& commit : survey.commits) {
      const auto& info = timeline.InfoOf(commit.version);
      if (commit.time < cutoff || (info && info->operation == kVacuumStart)) first = commit.version;
    }
    std::set<Version> tagged;
    for (const std::string& name : TagNames(view_)) {
      try {
        if (const auto version = ResolveTag(view_, name)) tagged.insert(*version);
        needed_.emplace(TagLocation(table_, name), listing_.latest());
      } catch (const Error& error) {
        if (!IsUnreadable(error)) throw;
      }
    }
    for (const FileSpan& span : survey.spans) {
      const auto tag = tagged.lower_bound(span.versions.first);
      if (span.versions.last >= first || (tag != tagged.end() && *tag <= span.versions.last))
        needed_.emplace(span.location, span.versions.last);
    }
    for (const RetiredFile& file : survey.retired) {
      if (file.version > first) needed_.emplace(file.location, file.version);
    }
  }

  /// An archive is only as new as its last run. The data files of later commits may still be in the folder.
  void NoteEndOfArchive(const TableState* latest) {
    const Version last = listing_.latest();
    if (!in_place_.empty() && in_place_.latest() >= last) return;
    const auto segment = FindSegment(listing_, last);
    if (!segment) return;
    const ObjectInfo& end = segment->commits.empty() && segment->checkpoint ? segment->checkpoint->parts[0]
                                                                            : segment->commits.back().object;
    if (end.archived_at.empty()) return;
    plan_.archive_ends_at = last;
    plan_.warnings.push_back(
        Format("the archive ends at version {}, of {}; if the table had later commits, they are lost", last,
               FormatTime(end.modified, table_.context().zone())));
    if (latest == nullptr) return;

    const LogSurvey survey = SurveyLog(view_, listing_);
    std::set<std::string> named;
    for (const FileSpan& span : survey.spans) named.insert(span.location);
    for (const RetiredFile& file : survey.retired) named.insert(file.location);
    std::vector<std::string> later;
    for (const ObjectInfo& file : ListForVacuum(table_, *latest).files) {
      std::string location = JoinLocation(table_.root(), file.name);
      // An object store's times are whole seconds.
      const bool is_later = file.modified >= std::chrono::floor<std::chrono::seconds>(end.modified);
      if (is_later && !named.contains(location)) later.push_back(std::move(location));
    }
    if (later.empty()) return;
    plan_.later_files = Problem{
        "log", last + 1, later[0],
        Format(
            "commits after version {} may be lost: the folder holds {} written since, which no commit names",
            last, Plural(std::ssize(later), "file"))};
  }

  /// A data file that is or needs the file at `location`, with what it takes to read its rows.
  std::optional<NeededFile> UserOf(const std::string& location) const {
    const auto found = users_.find(location);
    if (found == users_.end()) return std::nullopt;
    NeededFile user = checked_[found->second];
    user.definition = definitions_.at(user.version);
    return user;
  }

  /// A file may have been damaged before it was archived, and then its hash vouches for the damage.
  void DropUnreadable(const std::vector<std::string>& locations,
                      std::vector<std::optional<FromArchive>>& sources) {
    std::vector<std::optional<std::string>> damage(sources.size());
    ProgressMeter progress(table_.context(), "checking archived files", std::ssize(sources));
    ParallelFor(sources.size(), table_.context().threads(), [&](std::size_t i) {
      progress.Advance();
      const std::optional<NeededFile> user = UserOf(locations[i]);
      if (const auto& source = sources[i])
        damage[i] = DamageInCopy(table_, locations[i], source->location, user ? &*user : nullptr);
    });
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const std::optional<std::string>& cause = damage[i];
      if (!cause) continue;
      sources[i].reset();
      plan_.warnings.push_back(
          Format("the archive's copy of {} is damaged, and is not used: {}", locations[i], *cause));
    }
  }

  /// The archive's copy of each file, where a manifest vouches for it and it can be read.
  std::vector<std::optional<FromArchive>> FindInArchive(const std::vector<std::string>& locations) {
    const auto found = view_.archive().FindCopies(table_.context(), locations);
    std::vector<ArchivedCopy> copies;
    for (const auto& copy : found) {
      if (copy) copies.push_back(*copy);
    }
    const std::vector<std::string> hashes = ManifestHashes(table_, copies);
    std::vector<std::optional<FromArchive>> sources(found.size());
    for (std::size_t i = 0, next = 0; i < found.size(); ++i) {
      if (!found[i]) continue;
      if (!hashes[next].empty()) sources[i] = FromArchive{copies[next].location(), hashes[next]};
      ++next;
    }
    DropUnreadable(locations, sources);
    return sources;
  }

  void PlanMissingFiles() {
    std::vector<std::string> locations;
    for (const auto& [location, version] : needed_) locations.push_back(location);
    const std::vector<bool> is_out = table_.files().FindOutOfPlace(table_.context(), locations);
    std::vector<std::string> missing;
    for (std::size_t i = 0; i < locations.size(); ++i) {
      if (is_out[i]) missing.push_back(locations[i]);
    }
    if (missing.empty()) return;
    const auto archived = FindInArchive(missing);
    const std::string prefix = JoinLocation(table_.root(), "");
    const bool lists_all = missing.size() > kMostFilesToAskFor;
    const auto look_under = [&](const std::string& start) {
      for (DeletedFile& file : table_.store().ListDeleted(start)) deleted_.emplace(file.location, file);
    };
    if (lists_all) look_under(prefix);
    for (std::size_t i = 0; i < missing.size(); ++i) {
      const Problem problem{"file", needed_.at(missing[i]), missing[i], kGoneText, Flaw::kMissing};
      if (const auto& source = archived[i]) {
        plan_.files.push_back({problem, *source});
        continue;
      }
      if (!deleted_.contains(missing[i]) && !(lists_all && missing[i].starts_with(prefix)))
        look_under(missing[i]);
      if (deleted_.contains(missing[i])) plan_.files.push_back({problem, deleted_.at(missing[i])});
    }
  }

  /// Without its tags the table would, at the next run, take them from the archive too.
  void PlanArchivedTags() {
    std::set<std::string> planned;
    for (const std::string& name : TagNames(view_)) planned.insert(name);
    const ArchiveLink::Archives archives = table_.archive().LastFound();
    for (const KnownArchive& archive : *archives) {
      for (const auto& [name, archived] : archive.ledger.tags) {
        std::optional<Tag> tag = ReadTag(table_.Sibling(archive.root), name);
        if (!tag || !archive.ledger.versions.contains(archived.version) || !planned.insert(name).second)
          continue;
        tag->version = archived.version;
        tag->commit_sha256 = archive.ledger.versions.at(archived.version).commit_sha256;
        plan_.files.push_back(
            {{"tag", tag->version, TagLocation(table_, name), "it is missing", Flaw::kMissing}, *tag});
      }
    }
  }

  /// Only a file in the table's own folder is replaced, and only if its hash is not the archived one.
  void PlanDamagedFiles() {
    std::set<std::string> suspects;
    for (const auto& problem : CheckFiles(table_, checked_, true)) {
      if (problem && problem->flaw != Flaw::kMissing) suspects.insert(problem->location);
    }
    for (const auto& [location, version] : needed_) {
      if (options_.deep) suspects.insert(location);
    }
    std::erase_if(suspects, [&](const std::string& location) {
      return !location.starts_with(JoinLocation(table_.root(), ""));
    });
    if (suspects.empty()) return;
    const std::vector<Problem> changed = CheckAgainstArchives(table_, {}, {suspects.begin(), suspects.end()});
    std::vector<std::string> locations;
    locations.reserve(changed.size());
    for (const Problem& problem : changed) locations.push_back(problem.location);
    const auto archived = FindInArchive(locations);
    for (std::size_t i = 0; i < changed.size(); ++i) {
      if (const auto& source = archived[i]) plan_.files.push_back({changed[i], *source});
    }
  }

  /// No engine writes a data file twice, so a faulty one may have been overwritten, and its first version be
  /// the true one.
  void PlanOverwrittenFiles() {
    std::map<std::string, std::vector<DeletedFile>> old_versions;
    for (DeletedFile& file : table_.store().ListOldVersions(JoinLocation(table_.root(), ""))) {
      if (users_.contains(file.location)) old_versions[file.location].push_back(std::move(file));
    }
    for (const Recovery& planned : plan_.files) old_versions.erase(planned.problem.location);
    std::vector<NeededFile> suspects;
    suspects.reserve(old_versions.size());
    for (const auto& [location, versions] : old_versions) suspects.push_back(checked_[users_.at(location)]);
    for (const auto& problem : CheckFiles(table_, suspects, true)) {
      if (!problem || (problem->flaw != Flaw::kDamaged && problem->flaw != Flaw::kDisputed)) continue;
      const auto versions = old_versions.extract(problem->location);
      const std::optional<NeededFile> user = UserOf(problem->location);
      if (!versions || !user) continue;
      if (const auto sound = FirstSoundVersion(table_, versions.mapped(), *user))
        plan_.files.push_back({*problem, *sound});
    }
  }

  const TableHandle& table_;
  const RepairOptions& options_;
  LogListing in_place_;
  std::map<std::string, DeletedFile> deleted_;
  TableHandle view_;  ///< The table with all that its archives and its bucket still have of its log.
  LogListing listing_;
  std::map<std::string, ArchiveInventory> inventories_;
  std::map<std::string, Version> needed_;     ///< By location, a version that needs the file.
  std::vector<NeededFile> checked_;           ///< The files of the latest version, and of the one asked for.
  std::map<std::string, std::size_t> users_;  ///< By location, one of those that is or needs the file.
  std::map<Version, DefinitionPtr> definitions_;
  RecoveryPlan plan_;
};

}  // namespace

RecoveryPlan PlanRecovery(const TableHandle& table, const RepairOptions& options) {
  return RecoveryPlanner(table, options).Plan();
}

}  // namespace upriver
