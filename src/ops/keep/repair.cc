#include "ops/keep/repair.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/result_builder.h"
#include "base/text.h"
#include "ops/keep/recovery.h"
#include "ops/keep/repair_plan.h"
#include "retention/bring_back.h"
#include "retention/guards.h"
#include "table/archive_link.h"

namespace upriver {
namespace {

/// Reading a damaged table warns of the damage, which the result of a repair says better.
TableHandle WithoutNotices(const TableHandle& table) {
  Options options = table.context().options();
  options.on_notice = nullptr;
  return table.For(table.context().With(std::move(options)));
}

std::string ActionText(const Remedy& remedy) {
  if (remedy.status == Remedy::Status::kLeft) return "none: " + remedy.action;
  if (remedy.status == Remedy::Status::kNeedsConsent) return "needs --accept-loss: " + remedy.action;
  return remedy.action;
}

/// "3 rows", for the remedies of one status.
std::string LossText(const RepairPlan& plan, Remedy::Status status) {
  std::uint64_t rows = 0;
  bool is_known = true;
  for (const Remedy& remedy : plan.remedies) {
    if (remedy.status != status) continue;
    rows += static_cast<std::uint64_t>(remedy.rows_lost.value_or(0));
    is_known = is_known && remedy.rows_lost.has_value();
  }
  const std::string counted = Plural(static_cast<std::int64_t>(rows), "row");
  if (is_known) return rows == 0 ? "no row" : counted;
  return rows == 0 ? "an unknown number of rows" : "at least " + counted;
}

void SumUpRepair(const Context& context, const RepairPlan& plan, const RecoveryPlan& recovery, bool dry_run) {
  if (plan.remedies.empty())
    return context.Note("nothing to repair in the log, the tags or the files of this version");
  const auto count = [&](Remedy::Status status) {
    return std::ranges::count(plan.remedies, status, &Remedy::status);
  };
  if (const auto planned = count(Remedy::Status::kPlanned); planned > 0) {
    const std::optional<Version>& end = recovery.archive_ends_at;
    context.Note(Format("{} {}, losing {}{}", dry_run ? "dry run: would mend" : "mended",
                        Plural(planned, "problem"), LossText(plan, Remedy::Status::kPlanned),
                        end ? Format(" of the versions up to {}", *end) : ""));
  }
  if (const auto waiting = count(Remedy::Status::kNeedsConsent); waiting > 0) {
    context.Note(Format("`upriver repair --accept-loss` would mend {}, losing {}; look for a backup first",
                        Plural(waiting, "problem"), LossText(plan, Remedy::Status::kNeedsConsent)));
  }
}

/// Without the record, the table would lose its way to the tagged versions that stay in the archive.
void RecordNamedArchive(const TableHandle& held) {
  if (!held.archive().has_named_archive()) return;
  const ArchiveLink::Archives archives = held.archive().Find();
  for (const KnownArchive& archive : *archives) RecordArchiveOrWarn(held, archive.root);
}

/// Brings back what the archive and the bucket still have, and gives the last plan, with what any of them
/// found of the archive's end. `remedies` gets them all.
RecoveryPlan RecoverFiles(const TableHandle& held, const RepairOptions& options, bool dry_run,
                          std::vector<Remedy>& remedies) {
  RecoveryPlan plan;
  // A commit that has come back may show that more files are missing.
  constexpr int kPasses = 2;
  for (int pass = 0; pass < kPasses; ++pass) {
    const TableHandle table = WithoutNotices(held.Afresh(Reach::kInPlace));
    const std::optional<Version> archive_ends_at = plan.archive_ends_at;
    plan = PlanRecovery(table, options);
    if (!plan.archive_ends_at) plan.archive_ends_at = archive_ends_at;
    if (!dry_run) RequireNotArchive(table, "repair");
    table.archive().WarnOfFailures(held.context());
    for (const std::string& warning : plan.warnings) held.context().Warn(warning);
    for (const auto* files : {&plan.log_files, &plan.files}) {
      for (const Recovery& file : *files) remedies.push_back(Remedy::Lossless(file.problem, file.Action()));
    }
    if (plan.later_files) {
      remedies.push_back(Remedy::Left(*plan.later_files,
                                      "put back those commits from a backup before anything writes to the "
                                      "table, or copy these files elsewhere before a vacuum deletes them"));
    }
    if (!dry_run && pass == 0) RecordNamedArchive(held);
    if (!dry_run) Apply(table, plan);
    if (dry_run || plan.log_files.empty()) break;
  }
  return plan;
}

}  // namespace

Stream Repair(const TableHandle& held, const RepairOptions& options, RepairScope scope) {
  const Context& context = held.context();
  const bool dry_run = options.dry_run || held.is_rehearsal();
  if (!dry_run) context.RequireWritable("repair " + held.root());
  std::vector<Remedy> recovered;
  const RecoveryPlan recovery = RecoverFiles(held, options, dry_run, recovered);
  RepairOptions rest = options;
  if (recovery.asked && options.at.is_given()) rest.at = *recovery.asked;
  if (recovery.is_asked_only_archived) {
    rest.at = Ref();
    context.Note(
        "the archive has a gap after that version, so its commits stay there; upriver reads them from there");
  }

  RepairPlan plan;
  if (dry_run && !recovery.log_files.empty()) {
    context.Note("the rest of the table can be checked only once its log files are back");
  } else {
    // As for `verify`, nothing that was read earlier counts.
    plan = PlanRepair(WithoutNotices(held.Afresh(Reach::kInPlace)), rest, scope);
  }
  if (dry_run) {
    std::set<std::string> coming_back;
    for (const Remedy& remedy : recovered) coming_back.insert(remedy.problem.location);
    std::erase_if(plan.remedies,
                  [&](const Remedy& remedy) { return coming_back.contains(remedy.problem.location); });
  }
  if (!plan.remedies.empty() || recovered.empty()) {
    for (const std::string& warning : plan.warnings) context.Warn(warning);
  }
  if (!dry_run) Apply(held.Afresh(Reach::kInPlace), plan);
  plan.remedies.insert(plan.remedies.begin(), recovered.begin(), recovered.end());
  SumUpRepair(context, plan, recovery, dry_run);

  ResultBuilder rows({arrow::field("problem", arrow::utf8()), arrow::field("path", arrow::utf8()),
                      arrow::field("action", arrow::utf8()), arrow::field("rows_lost", arrow::int64()),
                      arrow::field("repaired", arrow::boolean(), false)});
  for (const Remedy& remedy : plan.remedies) {
    rows.Add({Format("{}: {}", remedy.problem.kind, remedy.problem.text), remedy.problem.location,
              ActionText(remedy), remedy.rows_lost, !dry_run && remedy.status == Remedy::Status::kPlanned});
  }
  return rows.Finish();
}

}  // namespace upriver
