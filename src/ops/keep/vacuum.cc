#include "ops/keep/vacuum.h"

#include <arrow/type.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/result_builder.h"
#include "base/text.h"
#include "protocol/features.h"
#include "retention/deleters.h"
#include "retention/expiry.h"
#include "retention/guards.h"
#include "retention/vacuum_plan.h"
#include "table/side_files.h"
#include "table/tags.h"
#include "write/transaction.h"

namespace upriver {
namespace {

/// However short the table's retention, a file that a running writer has yet to commit is spared this long.
constexpr Duration kOrphanGrace = std::chrono::hours(1);

Stream FileRows(const DeltaLog& log, const std::vector<ObjectInfo>& files) {
  ResultBuilder rows({arrow::field("path", arrow::utf8()), arrow::field("size_bytes", arrow::int64())});
  for (const ObjectInfo& file : files) rows.Add({JoinLocation(log.root(), file.name), file.size_bytes});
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

/// A forced vacuum is how deleted rows are erased for good, so there it is a warning that some are not.
void NoteHeldFiles(const DeltaLog& log, const VacuumPlan& plan, bool is_forced) {
  if (plan.held_files == 0) return;
  std::vector<std::string> tags;
  for (const std::string& name : TagNames(log)) {
    const auto tag = ReadTag(log, name);
    if (tag && plan.holding.contains(tag->version)) tags.push_back(Format("'{}'", name));
  }
  const std::string text = Format(
      "tags hold back {}, so rows deleted or changed since remain readable at {}; to erase them, drop {} "
      "and vacuum again",
      Plural(plan.held_files, "file"), tags.empty() ? "a tag" : Join(tags),
      tags.size() > 1 ? "those tags" : "that tag");
  if (is_forced) {
    log.context().Warn(text);
  } else {
    log.context().Note(text);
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
               latest.log().root(), FormatDuration(retain), kFileRetention, FormatDuration(table)),
        "if nothing else is using the table, pass --force, or in SQL "
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false");
  }
  return {now - retain, now - (options.force ? retain : std::max(retain, kOrphanGrace))};
}

/// Restores and tags wait for this commit, so it outlasts both a cancellation and changes of metadata.
void CommitEnd(const DeltaLog& log, Version start, bool completed, const Metrics& metrics) {
  Options options = log.context().options();
  options.cancelled = nullptr;
  const DeltaLog steady(log.context().With(std::move(options)), log.shared_store(), log.root());
  Operation end{kVacuumEnd, {}, metrics};
  end.parameters.Add("status", completed ? "COMPLETED" : "FAILED").Add(kStartVersion, std::to_string(start));
  constexpr int kAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    try {
      Transaction(steady, TableState::Load(steady)).Commit(end);
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConflict || attempt == kAttempts) throw;
    }
  }
}

Version CommitStart(const StatePtr& latest, const VacuumOptions& options, const VacuumPlan& plan) {
  Operation start{kVacuumStart,
                  {},
                  {{"numFilesToDelete", std::ssize(plan.files)}, {"sizeOfDataToDelete", plan.size_bytes()}}};
  start.parameters.Add("retentionCheckEnabled", !options.force)
      .Add("defaultRetentionMillis", RequireRetention(*latest, kFileRetention).count());
  if (options.retain) start.parameters.Add("specifiedRetentionMillis", options.retain->count());
  return Transaction(latest->log(), latest).Commit(start);
}

/// Gives the number of announcements withdrawn.
std::int64_t Unlock(const TableState& latest) {
  const DeltaLog& log = latest.log();
  const auto vacuums = UnfinishedVacuums(log, 0, latest.version());
  for (const UnfinishedVacuum& vacuum : vacuums) {
    CommitEnd(log, vacuum.version, false, {});
    log.context().Warn(
        Format("declared dead the vacuum that {} started in version {}", vacuum.engine, vacuum.version));
  }
  const auto cleanups = UnfinishedCleanups(log);
  for (const UnfinishedCleanup& cleanup : cleanups) {
    DeleteSideFile(log, cleanup.marker);
    log.context().Warn("declared dead an unfinished log cleanup");
  }
  return std::ssize(vacuums) + std::ssize(cleanups);
}

void DeletePlanned(const DeltaLog& log, const VacuumPlan& plan, Version start, Time announced,
                   std::int64_t& deleted) {
  std::vector<std::string> locations;
  std::set<std::string> folders;
  for (const ObjectInfo& file : plan.files) {
    locations.push_back(JoinLocation(log.root(), file.name));
    for (auto folder = ParentOf(locations.back()); folder.size() > log.root().size();
         folder = ParentOf(folder)) {
      folders.emplace(folder);
    }
  }
  const auto stands = [&] {
    const auto open = UnfinishedVacuums(log, start, INT64_MAX);
    return !open.empty() && open[0].version == start;
  };
  DeleteAsAnnounced(log, locations, announced, stands, deleted);
  // Only the empty ones go, innermost first.
  if (!IsRemote(log.root())) log.store().Delete({folders.rbegin(), folders.rend()});
}

}  // namespace

Stream Vacuum(const DeltaLog& log, const VacuumOptions& options) {
  const Context& context = log.context();
  if (options.unlock && (options.dry_run || options.retain)) {
    throw Error(ErrorCode::kInvalidArgument,
                "unlocking deletes nothing, so it takes no retention or dry run");
  }
  if (!options.dry_run) context.RequireWritable("vacuum");
  const Time now = context.now();
  StatePtr latest = TableState::Load(log);
  RequireWritable(latest->definition().protocol(), log.root());
  if (!options.dry_run) RequireListedUser(*latest, "vacuum");
  if (options.unlock) {
    if (Unlock(*latest) == 0) context.Note("no vacuum or log cleanup is unfinished");
    return FileRows(log, {});
  }

  const VacuumCutoffs cutoffs = CutoffsFor(*latest, options, now);
  const VacuumListing listing = ListForVacuum(*latest);
  VacuumPlan plan = PlanVacuum(*latest, listing, cutoffs);
  if (!options.dry_run) {
    if (options.force) Unlock(*latest);
    const Time announced = context.now();
    const Version start = CommitStart(latest, options, plan);
    std::int64_t deleted = 0;
    const auto end = [&](bool completed) {
      CommitEnd(log, start, completed,
                {{"numDeletedFiles", deleted}, {"numVacuumedDirectories", listing.folders}});
    };
    try {
      // From here on nobody revives a file or adds a tag, but somebody may have since the plan was made.
      const StatePtr fresh = TableState::Load(log);
      if (fresh->version() != latest->version() + 1 || PinnedVersions(log) != plan.pinned) {
        plan = PlanVacuum(*fresh, listing, CutoffsFor(*fresh, options, now));
      }
      DeletePlanned(log, plan, start, announced, deleted);
    } catch (const Error&) {
      end(false);
      throw;
    }
    end(true);
  }
  NoteOutcome(context, plan, options.dry_run);
  NoteHeldFiles(log, plan, options.force);
  return FileRows(log, plan.files);
}

}  // namespace upriver
