#include "ops/keep/repair.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/result_builder.h"
#include "base/text.h"
#include "ops/keep/repair_plan.h"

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

void SumUpRepair(const Context& context, const RepairPlan& plan, bool dry_run) {
  if (plan.remedies.empty())
    return context.Note("nothing to repair in the log, the tags or the files of this version");
  const auto count = [&](Remedy::Status status) {
    return std::ranges::count(plan.remedies, status, &Remedy::status);
  };
  if (const auto planned = count(Remedy::Status::kPlanned); planned > 0) {
    context.Note(Format("{} {}, losing {}", dry_run ? "dry run: would mend" : "mended",
                        Plural(planned, "problem"), LossText(plan, Remedy::Status::kPlanned)));
  }
  if (const auto waiting = count(Remedy::Status::kNeedsConsent); waiting > 0) {
    context.Note(Format("`upriver repair --accept-loss` would mend {}, losing {}; look for a backup first",
                        Plural(waiting, "problem"), LossText(plan, Remedy::Status::kNeedsConsent)));
  }
}

}  // namespace

Stream Repair(const TableHandle& held, const RepairOptions& options, RepairScope scope) {
  const Context& context = held.context();
  const bool dry_run = options.dry_run || held.is_rehearsal();
  if (!dry_run) context.RequireWritable("repair " + held.root());
  // As for `verify`, nothing that was read earlier counts.
  const RepairPlan plan = PlanRepair(WithoutNotices(held.Afresh()), options, scope);
  for (const std::string& warning : plan.warnings) context.Warn(warning);
  if (!dry_run) Apply(held.Afresh(), plan);
  SumUpRepair(context, plan, dry_run);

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
