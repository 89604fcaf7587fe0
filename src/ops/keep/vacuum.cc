#include "ops/keep/vacuum.h"

#include <arrow/type.h>

#include <algorithm>
#include <ranges>

#include "base/result_builder.h"
#include "base/text.h"
#include "retention/branch_pins.h"
#include "retention/deleters.h"
#include "retention/expiry.h"
#include "retention/guards.h"
#include "retention/pins.h"
#include "retention/vacuum_plan.h"
#include "storage/empty_folders.h"
#include "table/archive_link.h"
#include "table/side_files.h"
#include "table/tags.h"
#include "write/transaction.h"
#include "write/write_gate.h"

namespace upriver {
namespace {

/// However short the table's retention, a file that a running writer has yet to commit is spared this long.
constexpr Duration kOrphanGrace = std::chrono::hours(1);

Stream FileRows(const TableHandle& table, const std::vector<ObjectInfo>& files) {
  ResultBuilder rows({arrow::field("path", arrow::utf8()), arrow::field("size_bytes", arrow::int64())});
  for (const ObjectInfo& file : files) rows.Add({JoinLocation(table.root(), file.name), file.size_bytes});
  return rows.Finish();
}

void NoteOutcome(const Context& context, const VacuumPlan& plan, bool dry_run) {
  std::string ended = "no version";
  if (!plan.ended.empty()) {
    const bool is_one = plan.ended.front().first == plan.ended.back().last;
    ended = (is_one ? "version " : "versions ") + FormatRanges(plan.ended);
  }
  context.Note(Format("{} {}, freeing {} and ending {}", dry_run ? "would delete" : "deleted",
                      Plural(std::ssize(plan.files), "file"), FormatBytes(plan.size_bytes()), ended));
}

/// Says which of the ending versions the table's archives have, if it has any. Their ledgers tell, because
/// the plan spares any file that they have lost.
void NoteArchived(const TableHandle& table, const VacuumPlan& plan, bool dry_run) {
  if (plan.ended.empty()) return;
  const ArchiveLink::Archives archives = table.archive().Find();
  table.archive().WarnOfFailures(table.context());
  if (archives->empty()) return;
  std::vector<VersionRange> unarchived = plan.ended;
  for (const KnownArchive& archive : *archives) unarchived = Subtract(unarchived, archive.ledger.ranges());
  const std::string& root = archives->front().root;
  if (unarchived.empty()) {
    return table.context().Note(
        Format("the archive at {} has the versions that end, so their rows remain readable", root));
  }
  const bool is_one = unarchived.front().first == unarchived.back().last;
  table.context().Warn(Format("this vacuum {} {} {}, which the archive at {} does not have yet{}",
                              dry_run ? "would end" : "ends", is_one ? "version" : "versions",
                              FormatRanges(unarchived), root,
                              dry_run ? "; run `upriver archive` first" : ""));
}

/// Completes "to erase them, ...". The tag of a branch or a clone goes when that does.
std::string HowToRelease(const std::vector<Tag>& tags) {
  std::vector<std::string> steps;
  std::vector<std::string> plain;
  for (const Tag& tag : tags) {
    if (IsBranchPin(tag)) {
      steps.push_back(Format("drop the branch that holds '{}' with `upriver branch drop`", tag.name));
    } else if (const auto clone = CloneHolding(tag)) {
      steps.push_back(Format("purge the shallow clone at {}", *clone));
    } else {
      plain.push_back(Format("'{}'", tag.name));
    }
  }
  if (steps.empty()) return tags.size() > 1 ? "drop those tags" : "drop that tag";
  if (!plain.empty()) steps.push_back("drop " + Join(plain));
  return Join(steps);
}

/// A forced vacuum is how deleted rows are erased for good, so there it is a warning that some are not.
void NoteHeldFiles(const TableHandle& table, const VacuumPlan& plan, bool is_forced) {
  if (plan.held_files == 0) return;
  std::vector<Tag> tags;
  std::vector<std::string> names;
  for (const std::string& name : TagNames(table)) {
    const auto tag = ReadTag(table, name);
    if (!tag || !plan.holding.contains(tag->version)) continue;
    tags.push_back(*tag);
    names.push_back(Format("'{}'", name));
  }
  const std::string text = Format(
      "tags hold back {}, so rows deleted or changed since remain readable at {}; to erase them, {} "
      "and vacuum again",
      Plural(plan.held_files, "file"), names.empty() ? "a tag" : Join(names), HowToRelease(tags));
  if (is_forced) {
    table.context().Warn(text);
  } else {
    table.context().Note(text);
  }
}

VacuumCutoffs CutoffsFor(const TableState& latest, const VacuumOptions& options, Time now) {
  const Duration table = RequireRetention(latest, kFileRetention);
  const Duration retain = options.retain.value_or(table);
  if (retain < Duration::zero()) throw Error(ErrorCode::kInvalidArgument, "a retention cannot be negative");
  if (retain < table && !options.force) {
    throw Error(
        ErrorCode::kDenied,
        Format("cannot vacuum {} retaining only {}: its {} is {}, and readers and writers rely on that",
               latest.root(), FormatDuration(retain), kFileRetention, FormatDuration(table)),
        "if nothing else is using the table, pass --force, or in SQL "
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false");
  }
  return {now - retain, now - (options.force ? retain : std::max(retain, kOrphanGrace))};
}

/// Restores and tags wait for this commit, so it outlasts both a cancellation and changes of metadata.
void CommitEnd(const TableHandle& table, Version start, bool completed, const Metrics& metrics) {
  Options options = table.context().options();
  options.cancelled = nullptr;
  const TableHandle steady = table.For(table.context().With(std::move(options)));
  Operation end{kVacuumEnd, {}, metrics};
  end.parameters.Add("status", completed ? "COMPLETED" : "FAILED").Add(kStartVersion, std::to_string(start));
  constexpr int kAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    try {
      Transaction(steady, steady.Latest()).Commit(end);
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConflict || attempt == kAttempts) throw;
    }
  }
}

Version CommitStart(const TableHandle& table, const StatePtr& latest, const VacuumOptions& options,
                    const VacuumPlan& plan) {
  Operation start{kVacuumStart,
                  {},
                  {{"numFilesToDelete", std::ssize(plan.files)}, {"sizeOfDataToDelete", plan.size_bytes()}}};
  start.parameters.Add("retentionCheckEnabled", !options.force)
      .Add("defaultRetentionMillis", RequireRetention(*latest, kFileRetention).count());
  if (options.retain) start.parameters.Add("specifiedRetentionMillis", options.retain->count());
  return Transaction(table, latest).Commit(start);
}

/// Gives the number of announcements withdrawn.
std::int64_t Unlock(const TableHandle& table, const TableState& latest) {
  // The vacuums in an archive's log were the original's.
  const auto vacuums = table.archive().is_archive() ? std::vector<UnfinishedVacuum>()
                                                    : UnfinishedVacuums(table, 0, latest.version());
  for (const UnfinishedVacuum& vacuum : vacuums) {
    CommitEnd(table, vacuum.version, false, {});
    table.context().Warn(
        Format("declared dead the vacuum that {} started in version {}", vacuum.engine, vacuum.version));
  }
  const auto cleanups = UnfinishedCleanups(table);
  for (const UnfinishedCleanup& cleanup : cleanups) {
    DeleteSideFile(table, cleanup.marker);
    table.context().Warn("declared dead an unfinished log cleanup");
  }
  return std::ssize(vacuums) + std::ssize(cleanups);
}

void DeletePlanned(const TableHandle& table, const VacuumPlan& plan, Version start, Time announced,
                   std::int64_t& deleted) {
  std::vector<std::string> locations;
  locations.reserve(plan.files.size());
  for (const ObjectInfo& file : plan.files) locations.push_back(JoinLocation(table.root(), file.name));
  const auto stands = [&] {
    const auto open = UnfinishedVacuums(table, start, INT64_MAX);
    return !open.empty() && open[0].version == start;
  };
  DeleteAsAnnounced(table, locations, announced, stands, deleted);
  DeleteEmptiedFolders(table.store(), table.root(), locations);
}

/// Announces the vacuum, deletes, and withdraws. Gives the plan that it followed, which is a new one if the
/// table changed before the announcement stood.
VacuumPlan ApplyVacuum(const TableHandle& table, const StatePtr& latest, const VacuumOptions& options,
                       Time now, const VacuumListing& listing, VacuumPlan plan) {
  if (options.force) Unlock(table, *latest);
  const Time announced = table.context().now();
  const Version start = CommitStart(table, latest, options, plan);
  std::int64_t deleted = 0;
  const auto end = [&](bool completed) {
    CommitEnd(table, start, completed,
              {{"numDeletedFiles", deleted}, {"numVacuumedDirectories", listing.folders}});
  };
  try {
    // From here on nobody revives a file or adds a tag, but somebody may have since the plan was made.
    const StatePtr fresh = table.Latest();
    if (fresh->version() != latest->version() + 1 || PinnedVersions(table) != plan.pinned) {
      plan = PlanVacuum(table, *fresh, listing, CutoffsFor(*fresh, options, now));
    }
    DeletePlanned(table, plan, start, announced, deleted);
  } catch (const Error&) {
    end(false);
    throw;
  }
  end(true);
  return plan;
}

}  // namespace

Stream Vacuum(const TableHandle& table, const VacuumOptions& options) {
  const Context& context = table.context();
  if (options.unlock && (options.dry_run || options.retain)) {
    throw Error(ErrorCode::kInvalidArgument,
                "unlocking deletes nothing, so it takes no retention or dry run");
  }
  if (!options.dry_run) context.RequireWritable("vacuum");
  const Time now = context.now();
  StatePtr latest = table.Latest();
  if (!options.unlock) RequireNoArchiveAt(table, "vacuum");
  RequireChangeable(table, latest->definition().protocol(), options.dry_run);
  if (!options.dry_run) RequireListedUser(*latest, "vacuum");
  if (options.unlock) {
    if (Unlock(table, *latest) == 0) context.Note("no vacuum or log cleanup is unfinished");
    return FileRows(table, {});
  }
  RequireUpkeepAllowed(table, Upkeep::kDeleteFiles, "vacuum");

  const VacuumCutoffs cutoffs = CutoffsFor(*latest, options, now);
  const VacuumListing listing = ListForVacuum(table, *latest);
  VacuumPlan plan = PlanVacuum(table, *latest, listing, cutoffs);
  NoteArchived(table, plan, options.dry_run);
  if (!options.dry_run) plan = ApplyVacuum(table, latest, options, now, listing, std::move(plan));
  NoteOutcome(context, plan, options.dry_run);
  NoteHeldFiles(table, plan, options.force);
  return FileRows(table, plan.files);
}

}  // namespace upriver
