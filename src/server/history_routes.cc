// One table's versions and commits.

#include <arrow/type.h>

#include "base/value_text.h"
#include "render/cell_json.h"
#include "server/activity.h"
#include "server/routes.h"
#include "table/branch_record.h"
#include "table/reference.h"

namespace upriver::server {
namespace {

/// The user's words reach the condition as hexadecimal, so none of them can be read as SQL.
std::string TextLiteral(std::string_view text) {
  std::string hex;
  for (const unsigned char byte : text) hex += Format("{:02x}", byte);
  return Format("CAST(X'{}' AS STRING)", hex);
}

/// The user and the operation must be the same but for case. The text may be anywhere in the description.
std::string CommitCondition(const Call& call) {
  std::vector<std::string> conditions;
  if (const std::string user = call.Text("user"); !user.empty())
    conditions.push_back(Format("lower(coalesce(userName, userId)) = lower({})", TextLiteral(user)));
  if (const std::string operation = call.Text("operation"); !operation.empty())
    conditions.push_back(Format("lower(operation) = lower({})", TextLiteral(operation)));
  if (const std::string text = call.Text("text"); !text.empty()) {
    conditions.push_back(
        Format("instr(lower(concat_ws(' ', userMetadata, operation, job.jobName, engineInfo, "
               "array_join(map_values(operationParameters), ' '))), lower({})) > 0",
               TextLiteral(text)));
  }
  return Join(conditions, " AND ");
}

}  // namespace

PageJson DescribeVersion(const Call& call) {
  const TableHandle table = call.handle();
  const StatePtr state = ResolveState(table, call.Reference("at").value_or(Ref()));
  PageJson columns = PageJson::array();
  for (const Field& field : state->definition().schema().fields)
    columns.push_back({{"name", PageText(field.name)}, {"type", PageText(TypeName(field.type))}});
  return {
      {"version", state->version()}, {"columns", std::move(columns)}, {"key", TextsJson(call.KeyOf(*state))}};
}

PageJson ListCommits(const Call& call) {
  constexpr std::int64_t kMostCommits = 200;
  const Table table = call.Text("branch").empty() ? call.table() : call.table().Branch(call.Text("branch"));
  return RecordsJson(table.SearchHistory({.since = call.Reference("since"),
                                          .until = call.Reference("until"),
                                          .where = CommitCondition(call),
                                          .limit = std::min(call.Count("limit").value_or(1), kMostCommits)}),
                     call.context().zone());
}

PageJson ActivityOfCommits(const Call& call) {
  constexpr Version kMostVersions = 250'000;
  const TableHandle table = call.handle();
  Timeline timeline(table);
  const LogListing& listing = timeline.listing();
  const Version oldest =
      std::max(listing.commits.empty() ? listing.latest() : listing.commits.front().version,
               listing.latest() - kMostVersions + 1);
  const Version last = std::min(call.Count("last").value_or(listing.latest()), listing.latest());
  const Version first = std::max(oldest, call.Count("first").value_or(0));
  PageJson activity = ActivityJson(table, timeline, {first, last});
  activity["oldest"] = oldest;
  return activity;
}

PageJson TrendOfTable(const Call& call) {
  const Stream rows =
      call.table().Trend(call.Text("aggregates"), {.where = call.Text("where"),
                                                   .from = call.Reference("from"),
                                                   .to = call.Reference("to").value_or(Ref())});
  // After the version and its time come the aggregates.
  PageJson plots = PageJson::array();
  for (int column = 2; column < rows->schema()->num_fields(); ++column) {
    plots.push_back({{"label", PageText(rows->schema()->field(column)->name())},
                     {"versions", PageJson::array()},
                     {"values", PageJson::array()}});
  }
  while (const Batch batch = Next(rows)) {
    for (std::size_t i = 0; i < plots.size(); ++i) {
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
        const Zone& zone = call.context().zone();
        plots[i]["versions"].push_back(*ParseInt(ValueText(*batch->column(0), row, zone)));
        plots[i]["values"].push_back(
            CellJson(*batch->schema()->field(i + 2), *batch->column(i + 2), row, zone));
      }
    }
  }
  return plots;
}

PageJson BranchesOfTable(const Call& call) {
  if (FindBranchOrigin(call.handle())) return PageJson::array();  // A branch has none of its own.
  return RecordsJson(call.table().Branches(), call.context().zone());
}

}  // namespace upriver::server
