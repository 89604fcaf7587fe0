// Plans the repair of data files and deletion vectors.

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "integrity/check_files.h"
#include "ops/keep/repair_plan.h"
#include "protocol/properties.h"
#include "retention/guards.h"
#include "storage/places.h"

namespace upriver {
namespace {

/// A file of the latest version that cannot be read, by its own fault or by its deletion vector's.
struct LostFile {
  DataFile file;
  Problem problem;

  bool lacks_only_vector() const { return problem.kind == std::string_view("deletion vector"); }
};

std::optional<std::int64_t> RowsLostWith(const TableHandle& table, const DataFile& file) {
  try {
    const std::int64_t stored = table.files().CountStoredRows(file);
    if (file.deleted_rows() < 0 || stored < file.deleted_rows()) return std::nullopt;
    return stored - file.deleted_rows();
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    return std::nullopt;
  }
}

/// Gives the lost files of the latest version. The other problems can only be reported.
std::vector<LostFile> FindLostFiles(const RepairInquiry& inquiry, const TableState& checked,
                                    RepairPlan& plan) {
  const TableHandle& table = inquiry.table;
  const Version version = checked.version();
  const DefinitionPtr definition = inquiry.options.deep ? checked.shared_definition() : nullptr;
  std::vector<NeededFile> files;
  checked.Files(table.context(), FileDetail::kEverything).ForEach([&](DataFile file) {
    files.push_back({.file = std::move(file), .version = version, .definition = definition});
  });
  AddChangeFiles(inquiry.review, inquiry.survey, {}, version,
                 VacuumCutoff(table, plan.listing, inquiry.survey), files);
  const auto problems = CheckFiles(table, files, true);

  std::vector<LostFile> lost;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::optional<Problem>& problem = problems[i];
    if (!problem) continue;
    const auto leave = [&](const char* advice) { plan.remedies.push_back(Remedy::Left(*problem, advice)); };
    if (files[i].is_change_file) {
      leave("only the change feed needs it; put it back from a backup");
    } else if (problem->flaw != Flaw::kMissing && problem->flaw != Flaw::kDamaged) {
      leave("its rows may be sound, so it stays; if it was overwritten, put it back from a backup");
    } else if (version != plan.listing.latest()) {
      leave(
          "no commit can mend a past version; put it back from a backup, or leave out --at to mend the "
          "latest");
    } else {
      lost.push_back({std::move(files[i].file), *problem});
    }
  }
  return lost;
}

void WarnOfWrongMount(const TableHandle& table, const TableState& latest, const std::vector<LostFile>& lost,
                      RepairPlan& plan) {
  std::int64_t missing = 0;
  std::optional<std::string> outside;
  for (const LostFile& one : lost) {
    if (one.problem.flaw != Flaw::kMissing) continue;
    ++missing;
    if (!NameUnder(table.root(), one.problem.location)) outside = one.problem.location;
  }
  const std::int64_t all = latest.Files(table.context(), FileDetail::kIdentity).size();
  if (outside) {
    plan.warnings.push_back(Format(
        "{} lies outside the table, as a shallow clone's files do; check that its source is within reach "
        "and has not moved",
        *outside));
  } else if (missing > 1 && missing * 2 > all) {
    plan.warnings.push_back(Format(
        "{} of the table's {} are missing; a wrong mount, a lack of permission or an unfinished copy is "
        "likelier than such a loss",
        missing, Plural(all, "file")));
  }
}

/// Why the inputs of a compaction cannot be counted on just now, if they cannot.
std::optional<std::string> RunningVacuum(const TableHandle& table, const TableState& latest) {
  try {
    RequireNoVacuum(table, latest, "undo the compaction");
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kConflict) throw;
    return Format("{}; {}", error.what(), error.hint());
  }
}

Remedy RemovalOf(const RepairInquiry& inquiry, const TableState& latest, const LostFile& lost,
                 const CompactionUndo::Outcome& outcome) {
  std::string action = "take it out of the log";
  // Without its vector, the file would show rows that were deleted.
  if (lost.lacks_only_vector()) {
    action =
        Format("take {} out of the log, as nothing tells which of its rows were deleted", lost.file.path);
  }
  if (outcome.compaction) {
    action += Format("; the compaction of version {} cannot be undone, as {}", *outcome.compaction,
                     outcome.obstacle);
  }
  std::optional<std::int64_t> rows_lost = RowsLostWith(inquiry.table, lost.file);
  for (const DataFile& file : outcome.remains) {
    if (rows_lost) *rows_lost -= RowsLostWith(inquiry.table, file).value_or(0);
  }
  if (!outcome.remains.empty())
    action += Format("; put back {} that it was made from", Plural(std::ssize(outcome.remains), "file"));
  const bool is_missing_file = lost.problem.flaw == Flaw::kMissing && !lost.lacks_only_vector();
  Remedy remedy = Remedy::Lossy(lost.problem, action, rows_lost,
                                is_missing_file ? inquiry.options.accept_loss : inquiry.accepts_any_loss());
  if (IsEnabled(latest.definition().properties(), kAppendOnly)) {
    remedy.status = Remedy::Status::kLeft;
    remedy.action =
        Format("the table is append-only; to take it out of the log, set {} to false", kAppendOnly);
  }
  return remedy;
}

void WarnOfSideEffects(const TableState& latest, RepairPlan& plan) {
  const TableDefinition& definition = latest.definition();
  const auto lacks_ids = [](const DataFile& file) { return !file.base_row_id; };
  if (definition.preserves_row_ids() && std::ranges::any_of(plan.undo.revived, lacks_ids))
    plan.warnings.emplace_back(
        "the compaction is older than row tracking, so undoing it gives its rows new ids");
  if (!plan.lost_files.empty() && IsEnabled(definition.properties(), kEnableChangeDataFeed)) {
    plan.warnings.emplace_back(
        "the change feed cannot give the rows of lost files, so its readers must start again after the FSCK "
        "commit");
  }
}

}  // namespace

void PlanFileRepair(const RepairInquiry& inquiry, const TableState& checked, RepairPlan& plan) {
  const TableHandle& table = inquiry.table;
  const std::vector<LostFile> lost = FindLostFiles(inquiry, checked, plan);
  if (lost.empty()) return;
  WarnOfWrongMount(table, checked, lost, plan);

  std::vector<DataFile> files;
  files.reserve(lost.size());
  for (const LostFile& one : lost) files.push_back(one.file);
  CompactionUndo undo = PlanCompactionUndo(table, plan.listing, checked, files);
  const auto vacuum = undo.removed.empty() ? std::nullopt : RunningVacuum(table, checked);

  for (std::size_t i = 0; i < lost.size(); ++i) {
    const CompactionUndo::Outcome& outcome = undo.outcomes[i];
    Remedy remedy;
    if (!outcome.is_replaced) {
      remedy = RemovalOf(inquiry, checked, lost[i], outcome);
    } else if (vacuum) {
      remedy = Remedy::Left(lost[i].problem, *vacuum);
    } else {
      remedy = Remedy::Lossless(lost[i].problem,
                                Format("undo the compaction of version {}", outcome.compaction.value_or(0)));
    }
    if (plan.blocked && remedy.status != Remedy::Status::kLeft) {
      remedy.status = *plan.blocked;
      remedy.action = "once the torn commit is set aside, " + remedy.action;
    }
    if (!outcome.is_replaced && remedy.status == Remedy::Status::kPlanned) {
      plan.lost_files.push_back(lost[i].file);
      plan.remains.insert(plan.remains.end(), outcome.remains.begin(), outcome.remains.end());
    }
    plan.remedies.push_back(std::move(remedy));
  }
  if (!plan.blocked && !vacuum) plan.undo = std::move(undo);
  WarnOfSideEffects(checked, plan);
}

}  // namespace upriver
