#include "ops/keep/retention_summary.h"

#include <arrow/type.h>

#include <string>
#include <vector>

#include "base/result_builder.h"
#include "retention/availability.h"
#include "retention/expiry.h"
#include "retention/offline.h"
#include "retention/vacuum_plan.h"

namespace upriver {

Stream SummariseRetention(const TableHandle& held, const RetentionOptions& options) {
  // A rehearsal's store refuses to delete, whatever the code below may come to do.
  const TableHandle table = held.Rehearsal();
  const StatePtr latest = table.Latest();
  const Duration retain = options.retain ? *options.retain : RequireRetention(*latest, kFileRetention);
  if (retain < Duration::zero()) throw Error(ErrorCode::kInvalidArgument, "a retention cannot be negative");
  const VacuumListing listing = ListForVacuum(table, *latest);
  const Time cutoff = table.context().now() - retain;
  const VacuumPlan plan = PlanVacuum(table, *latest, listing, {cutoff, cutoff});

  const LogSurvey survey = SurveyLog(table, table.log().ListTable(ListDetail::kTimes));
  const auto untagged_uses = LastUses(table, *latest, survey, {});
  const auto uses = plan.pinned.empty() ? untagged_uses : LastUses(table, *latest, survey, plan.pinned);
  std::int64_t history_bytes = 0;
  std::int64_t pinned_bytes = 0;
  for (const ObjectInfo& file : listing.files) {
    const std::string location = JoinLocation(table.root(), file.name);
    const auto use = untagged_uses.find(location);
    if (use != untagged_uses.end() && use->second == kForever) continue;
    history_bytes += file.size_bytes;
    if (use != untagged_uses.end() && uses.at(location) == kForever) pinned_bytes += file.size_bytes;
  }
  std::int64_t versions_ended = 0;
  for (const VersionRange& range : plan.ended) versions_ended += range.last - range.first + 1;
  const std::vector<VersionRange> readable = OnlineRanges(table, survey, ReadableRanges(table, survey));

  arrow::FieldVector fields;
  for (const char* name :
       {"oldest_readable", "live_bytes", "history_bytes", "pinned_bytes", "freed_bytes", "versions_ended"})
    fields.push_back(arrow::field(name, arrow::int64()));
  ResultBuilder row(fields);
  row.Add({readable.empty() ? Cell() : Cell(readable[0].first),
           latest->Files(table.context(), FileDetail::kIdentity).size_bytes(), history_bytes, pinned_bytes,
           plan.size_bytes(), versions_ended});
  return row.Finish();
}

}  // namespace upriver
