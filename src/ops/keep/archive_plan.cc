#include "ops/keep/archive_plan.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "integrity/check_copies.h"
#include "integrity/check_log.h"
#include "retention/availability.h"
#include "table/archive_layout.h"
#include "table/sha256.h"
#include "table/timeline.h"

namespace upriver {
namespace {

class ArchivePlanner {
 public:
  ArchivePlanner(const TableHandle& table, const std::string& destination, const Ledger& ledger,
                 const ArchiveOptions& options)
      : table_(table), destination_(destination), ledger_(ledger), options_(options), held_(ledger.ranges()) {
    plan_.table_id = ledger.table_id;
    plan_.takes_removed_files = !options.at && !options.keep;
  }

  ArchivePlan Plan() {
    const Version latest = RequireSameHistory();
    ReadTags();
    std::set<Version> singles;
    if (options_.at) {
      singles.insert(std::get<Version>(options_.at->value));
    } else {
      singles.insert(tagged_.lower_bound(0), tagged_.upper_bound(std::max<Version>(latest, 0)));
    }
    std::erase_if(singles, [&](Version version) { return ledger_.versions.contains(version); });
    const bool has_new = !options_.at && latest > ledger_.covered_to;
    if (singles.empty() && !has_new) return std::move(plan_);

    Timeline timeline(table_);
    const Version last = options_.at ? *singles.begin() : timeline.listing().latest();
    const Version first_new = options_.at ? last : ledger_.covered_to + 1;
    if (!FindSegment(timeline.listing(), last)) ThrowNoSegment(table_.log(), timeline.listing(), last);
    Survey(timeline.listing(), singles.empty() ? first_new : std::min(first_new, *singles.begin()), last);
    const std::vector<VersionRange> readable = Readable();
    if (FindRange(readable, last) == nullptr) ReportUnreadable(last, readable);
    RequireSameTable();

    if (table_.At(plan_.listing, readable.back().last)->definition().has_in_commit_timestamps())
      timeline.Prefetch(readable.front().first, last);
    for (const VersionRange& range : Subtract(readable, held_)) {
      for (Version version = range.first; version <= range.last; ++version) {
        if (singles.contains(version) ||
            (version >= first_new && !IsTooOld(timeline, version, readable.back().last)))
          plan_.versions[version].time = TimeOf(timeline, version);
      }
    }
    if (!options_.at) Cover(readable, first_new);
    ChooseFiles();
    return std::move(plan_);
  }

 private:
  [[noreturn]] void Refuse(const std::string& reason) const {
    throw Error(ErrorCode::kInvalidArgument,
                Format("cannot archive {} to {}: {}", table_.root(), destination_, reason),
                "the archive is unchanged; keep it, and archive the table to another place");
  }

  void RequireSameTableAs(const TableState& state) const {
    if (state.definition().metadata().id == ledger_.table_id) return;
    Refuse("the table was recreated, or that is another table's archive");
  }

  [[noreturn]] void RefuseDiverged(const std::string& how) const {
    RequireSameTableAs(*table_.Latest());
    Refuse("the table's log has diverged from the archive's, as " + how);
  }

  /// Holds the archive's newest commit against the table's, and gives the table's latest version.
  Version RequireSameHistory() {
    const Version newest = ledger_.versions.empty() ? 0 : ledger_.versions.rbegin()->first;
    const LogListing tail = table_.log().ListInPlace(ListDetail::kNames, newest);
    if (tail.empty()) table_.Afresh(Reach::kInPlace).log().ListTable(ListDetail::kNames);
    if (ledger_.versions.empty()) return tail.latest();
    if (tail.empty()) RefuseDiverged(Format("it no longer reaches version {}", newest));
    if (const LogFile* commit = tail.FindCommit(newest)) {
      RequireSameCommit(*commit);
    } else {
      RequireSameTableAs(*table_.Latest());
    }
    return tail.latest();
  }

  void RequireSameCommit(const LogFile& commit) const {
    const auto entry = ledger_.versions.find(commit.version);
    if (entry == ledger_.versions.end() || entry->second.commit_sha256.empty()) return;
    if (Sha256Of(table_.log().ReadText(commit.object)) != entry->second.commit_sha256)
      RefuseDiverged(Format("version {} is now another commit", commit.version));
  }

  /// Some writers give a table a new id when they replace it, so the ids are compared at one version if
  /// possible.
  void RequireSameTable() {
    const StatePtr newest = table_.At(plan_.listing, survey_.rebuildable.back().last);
    plan_.table_id = newest->definition().metadata().id;
    if (ledger_.versions.empty()) return;
    for (const LogFile& commit : plan_.listing.commits) {
      if (!survey_.damaged_commits.contains(commit.version)) RequireSameCommit(commit);
    }
    const Version archived = ledger_.versions.rbegin()->first;
    if (archived > newest->version()) {
      plan_.table_id = ledger_.table_id;
    } else if (plan_.table_id != ledger_.table_id) {
      RequireSameTableAs(FindSegment(plan_.listing, archived) ? *table_.At(plan_.listing, archived)
                                                              : *newest);
    }
  }

  void ReadTags() {
    const std::vector<std::string> names = TagNames(table_);
    std::vector<std::optional<Tag>> tags(names.size());
    ParallelFor(names.size(), table_.io_threads(), [&](std::size_t i) {
      try {
        tags[i] = ReadTag(table_, names[i]);
      } catch (const Error& error) {
        if (!IsUnreadable(error)) throw;
        table_.context().Warn(error.what());
      }
    });
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (const std::optional<Tag>& tag = tags[i]) {
        tagged_.insert(tag->version);
        plan_.tags.push_back(*tag);
      } else {
        plan_.unreadable_tags.insert(names[i]);
      }
    }
  }

  /// Surveys no more of the log than versions `first` to `last` are rebuilt from.
  void Survey(LogListing listing, Version first, Version last) {
    // Starting one version earlier shows which of the files the archive has already.
    auto segment = FindSegment(listing, first - 1);
    if (!segment) segment = FindSegment(listing, first);
    Version start = first;
    if (segment) start = segment->checkpoint ? segment->checkpoint->version : 0;
    const auto is_outside = [&](const LogFile& file) {
      return file.last_version < start || file.last_version > last;
    };
    std::erase_if(listing.commits, is_outside);
    std::erase_if(listing.compactions, is_outside);
    std::erase_if(listing.checkpoints,
                  [&](const Checkpoint& c) { return c.version < start || c.version > last; });
    plan_.listing = std::move(listing);
    FindDisputedCheckpoints();
    // Without such a version's commit, the survey starts again from its checkpoint.
    LogListing surveyed = plan_.listing;
    std::erase_if(surveyed.commits,
                  [&](const LogFile& file) { return plan_.disputed_checkpoints.contains(file.version); });
    survey_ = SurveyLog(table_, surveyed, [&](const DataFile& file, std::size_t /*first_span*/) {
      std::vector<FileToArchive> needed = FilesToArchive(table_, file);
      spanned_.push_back({std::move(needed[0].path)});
      if (needed.size() > 1) spanned_.push_back({std::move(needed[1].path), file.deletion_vector});
    });
    first_ = first;
    for (const auto& [version, error] : survey_.damaged_commits) {
      plan_.damaged_commits.insert(version);
      table_.context().Warn(error.what());
    }
  }

  void FindDisputedCheckpoints() {
    const std::vector<Checkpoint>& checkpoints = plan_.listing.checkpoints;
    std::vector<std::vector<Problem>> problems(checkpoints.size());
    ParallelFor(checkpoints.size(), table_.context().threads(), [&](std::size_t i) {
      const Version version = checkpoints[i].version;
      std::set<std::string> avoided;
      for (const Checkpoint& twin : std::ranges::equal_range(checkpoints, version, {}, &Checkpoint::version))
        avoided.insert(twin.parts[0].name);
      if (const auto replay = FindSegment(plan_.listing, version, avoided))
        problems[i] = CheckCheckpoint(table_, checkpoints[i], replay, false);
    });
    for (const std::vector<Problem>& found : problems) {
      if (found.empty() || (found[0].flaw != Flaw::kWrong && found[0].flaw != Flaw::kDisputed)) continue;
      plan_.disputed_checkpoints.insert(found[0].version.value_or(0));
      table_.context().Warn(
          Format("the archive follows {}, as readers do, though {}", found[0].location, found[0].text));
    }
  }

  bool IsHeld(const FileSpan& span) const {
    const auto entry = ledger_.versions.lower_bound(span.versions.first);
    return entry != ledger_.versions.end() && entry->first <= span.versions.last;
  }

  /// The versions from `first_` on whose every file is whole in the table, or in the archive already.
  std::vector<VersionRange> Readable() {
    std::vector<std::size_t> asked;
    std::vector<std::string> locations;
    for (std::size_t i = 0; i < survey_.spans.size(); ++i) {
      if (survey_.spans[i].versions.last < first_ || IsHeld(survey_.spans[i])) continue;
      asked.push_back(i);
      locations.push_back(survey_.spans[i].location);
    }
    const auto sizes = table_.files().FindSizes(table_.context(), locations);
    // A data file has a span for each deletion vector that it has had, and is opened for the first.
    std::vector<std::size_t> checked_as(asked.size());
    std::unordered_map<std::string_view, std::size_t> first_asked;
    for (std::size_t i = 0; i < asked.size(); ++i)
      checked_as[i] = spanned_[asked[i]].vector ? i : first_asked.emplace(locations[i], i).first->second;
    std::vector<std::optional<std::string>> damage(asked.size());
    ProgressMeter progress(table_.context(), "checking files", std::ssize(asked));
    ParallelFor(asked.size(), table_.io_threads(), [&](std::size_t i) {
      progress.Advance();
      const std::optional<std::int64_t>& size = sizes[i];
      const std::optional<DeletionVector>& vector = spanned_[asked[i]].vector;
      if (!size || checked_as[i] != i) return;
      damage[i] = vector ? DamageInVector(table_, *vector) : DamageInFooter(table_, locations[i], *size);
    });

    std::vector<VersionRange> lost = {{0, first_ - 1}};
    for (std::size_t i = 0; i < asked.size(); ++i) {
      const std::optional<std::string>& cause = damage[checked_as[i]];
      if (sizes[i] && !cause) continue;
      lost.push_back(survey_.spans[asked[i]].versions);
      if (cause) {
        table_.context().Warn(
            Format("the versions that need a damaged file are not archived, but --at takes them once it is "
                   "put back: {}",
                   *cause));
      } else {
        missing_.emplace_back(locations[i], lost.back());
      }
    }
    return Subtract(survey_.rebuildable, std::move(lost));
  }

  /// A damaged latest version must not keep the sound ones before it out of the archive.
  void ReportUnreadable(Version version, const std::vector<VersionRange>& readable) const {
    if (!options_.at && !Subtract(readable, held_).empty()) {
      return table_.context().Warn(
          Format("the latest version of {} cannot be read, so the archive ends at version {}; `upriver "
                 "verify` says more",
                 table_.root(), readable.back().last));
    }
    table_.At(plan_.listing, version)->Files(table_.context(), FileDetail::kIdentity);
    std::vector<std::string> missing;
    for (const auto& [location, versions] : missing_) {
      if (versions.last == version) missing.push_back(location);
    }
    if (!missing.empty()) ThrowFilesGone(table_, version, missing, "archive");
    throw Error(ErrorCode::kCorrupt,
                Format("cannot archive version {} of {}: its log or one of its files is damaged", version,
                       table_.root()),
                Format("`upriver verify --deep --at {}` says more", version));
  }

  bool IsTooOld(Timeline& timeline, Version version, Version newest) const {
    if (!options_.keep || version == newest) return false;
    const auto replaced = timeline.TimeOf(version + 1);
    return replaced && *replaced <= table_.context().now() - *options_.keep;
  }

  Time TimeOf(Timeline& timeline, Version version) const {
    if (const auto time = timeline.TimeOf(version)) return *time;
    const auto segment = FindSegment(plan_.listing, version);
    return segment && segment->checkpoint ? segment->checkpoint->parts[0].modified : table_.context().now();
  }

  void Cover(const std::vector<VersionRange>& readable, Version first_new) {
    const Version newest = readable.back().last;
    plan_.covered_to = std::max(ledger_.covered_to, newest);
    if (ledger_.covered_to >= 0 && first_new <= newest)
      plan_.gaps = Subtract(Subtract({{first_new, newest}}, readable), held_);
  }

  void ChooseFiles() {
    std::unordered_set<std::string_view> settled;
    for (std::size_t i = 0; i < survey_.spans.size(); ++i) {
      if (IsHeld(survey_.spans[i])) settled.insert(spanned_[i].path);
    }
    // Spans are in order of their first version, so a file goes with the first that needs it.
    for (std::size_t i = 0; i < survey_.spans.size(); ++i) {
      const FileSpan& span = survey_.spans[i];
      const auto needing = plan_.versions.lower_bound(span.versions.first);
      if (needing == plan_.versions.end() || needing->first > span.versions.last) continue;
      if (settled.insert(spanned_[i].path).second)
        needing->second.files.push_back({span.location, spanned_[i].path});
    }
  }

  struct SpannedFile {
    std::string path;
    std::optional<DeletionVector> vector = {};  ///< Set if it is this vector's file.
  };

  const TableHandle& table_;
  const std::string& destination_;
  const Ledger& ledger_;
  const ArchiveOptions& options_;
  std::vector<VersionRange> held_;
  std::set<Version> tagged_;
  Version first_ = 0;
  LogSurvey survey_;
  std::vector<SpannedFile> spanned_;  ///< One for each span of the survey.
  std::vector<std::pair<std::string, VersionRange>> missing_;
  ArchivePlan plan_;
};

}  // namespace

std::vector<FileToArchive> FilesToArchive(const TableHandle& table, DataFile file) {
  const std::vector<std::string> locations = table.files().NeededBy(file);
  PointAtArchive(table.root(), file);
  const std::vector<std::string> paths = DataFiles(nullptr, "/").NeededBy(file);
  std::vector<FileToArchive> files;
  for (std::size_t i = 0; i < locations.size(); ++i) files.push_back({locations[i], paths[i].substr(1)});
  return files;
}

ArchivePlan PlanArchive(const TableHandle& table, const std::string& destination, const Ledger& ledger,
                        const ArchiveOptions& options) {
  return ArchivePlanner(table, destination, ledger, options).Plan();
}

}  // namespace upriver
