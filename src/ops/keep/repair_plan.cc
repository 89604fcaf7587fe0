#include "ops/keep/repair_plan.h"

#include <algorithm>
#include <utility>

#include "integrity/check_tags.h"
#include "protocol/features.h"
#include "retention/guards.h"
#include "table/reference.h"
#include "write/write_gate.h"

namespace upriver {
namespace {

/// Null if the version cannot be read. That is a problem of its own, unless one in the log explains it.
StatePtr LoadToCheck(const TableHandle& table, Version version, RepairPlan& plan) {
  try {
    StatePtr state = table.At(plan.listing, version);
    state->Files(table.context(), FileDetail::kStatistics);
    return state;
  } catch (const Error& error) {
    if (!IsUnreadable(error) || error.code() == ErrorCode::kUnsupported) throw;
    const auto is_cause = [&](const Remedy& remedy) {
      return remedy.status == Remedy::Status::kLeft && remedy.problem.version <= version;
    };
    if (std::ranges::none_of(plan.remedies, is_cause)) {
      plan.remedies.push_back(
          Remedy::Left({"log", version, table.log().CommitLocation(version), error.what()}, error.hint()));
    }
    return nullptr;
  }
}

void PlanTags(const RepairInquiry& inquiry, RepairPlan& plan) {
  std::vector<Problem> problems;
  if (plan.torn_commits.empty()) {
    CheckTags(inquiry.table, inquiry.survey, problems);
  } else {
    CheckTags(inquiry.table, SurveyLog(inquiry.table, plan.listing), problems);
  }
  for (Problem& problem : problems) {
    plan.remedies.push_back(
        Remedy::Left(std::move(problem), "put back what it needs from a backup, or run `upriver tag drop`"));
  }
}

/// The newest version that can be read says who may repair the table, and whether upriver can.
void RequireRepairAllowed(const RepairInquiry& inquiry, RepairPlan& plan, bool dry_run) {
  const auto is_planned = [](const Remedy& remedy) { return remedy.status == Remedy::Status::kPlanned; };
  if (std::ranges::none_of(plan.remedies, is_planned)) return;
  StatePtr newest = plan.latest;
  if (!newest && !inquiry.survey.rebuildable.empty())
    newest = inquiry.table.At(inquiry.listing, inquiry.survey.rebuildable.back().last);
  if (!newest) return;
  const Protocol& protocol = newest->definition().protocol();
  if (!dry_run) RequireWritable(protocol, inquiry.table.root());
  if (auto caveat = DryRunCaveat(inquiry.table, protocol)) plan.warnings.push_back(std::move(*caveat));
  RequireListedUser(*newest, "repair the table");
}

}  // namespace

Remedy Remedy::Lossless(Problem problem, std::string action) {
  return {std::move(problem), Status::kPlanned, std::move(action), 0};
}

Remedy Remedy::Lossy(Problem problem, std::string action, std::optional<std::int64_t> rows_lost,
                     bool is_accepted) {
  return {std::move(problem), is_accepted ? Status::kPlanned : Status::kNeedsConsent, std::move(action),
          rows_lost};
}

Remedy Remedy::Left(Problem problem, std::string advice) {
  return {std::move(problem), Status::kLeft, std::move(advice), std::nullopt};
}

RepairPlan PlanRepair(const TableHandle& table, const RepairOptions& options, RepairScope scope) {
  const Version asked = ResolveVersion(table, options.at);
  const LogListing listing = table.log().ListTable(ListDetail::kTimes);
  if (asked < 0 || asked > listing.latest()) ThrowNoSegment(table.log(), listing, asked);
  const LogSurvey survey = SurveyLog(table, listing);
  const CommitReview review = ReviewCommits(table, listing);
  const RepairInquiry inquiry{table, options, scope, listing, survey, review};

  RepairPlan plan{.listing = listing};
  PlanLogRepair(inquiry, plan);
  if (!plan.listing.empty()) {
    const Version latest = plan.listing.latest();
    plan.latest = LoadToCheck(table, latest, plan);
    const bool is_past = options.at.is_given() && asked < latest;
    if (const StatePtr checked = is_past ? LoadToCheck(table, asked, plan) : plan.latest)
      PlanFileRepair(inquiry, *checked, plan);
  }
  PlanTags(inquiry, plan);
  RequireRepairAllowed(inquiry, plan, options.dry_run || table.is_rehearsal());
  return plan;
}

}  // namespace upriver
