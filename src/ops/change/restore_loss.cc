#include "ops/change/restore_loss.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "table/timeline.h"

namespace upriver {
namespace {

std::vector<std::string> DescribeCommits(const TableHandle& table, Version first, Version last) {
  constexpr Version kMostListed = 20;
  first = std::max(first, last - kMostListed + 1);
  Timeline timeline(table);
  timeline.Prefetch(first, last);
  std::vector<std::string> lines;
  for (Version version = first; version <= last; ++version) {
    std::string& line = lines.emplace_back(Format("version {}", version));
    const auto time = timeline.TimeOf(version);
    if (!time) continue;
    const CommitInfo info = timeline.InfoOf(version).value_or(CommitInfo());
    if (info.operation) line += ", " + *info.operation;
    if (info.user_name) line += " by " + *info.user_name;
    line += " at " + FormatTime(*time, table.context().zone());
    if (info.user_metadata) line += ": " + JsonString(Abbreviate(*info.user_metadata, 80));
  }
  return lines;
}

ChangeCounts CountChanges(const TableHandle& table, const RestorePlan& plan,
                          const std::vector<std::string>& key) {
  const Comparison comparison = Comparison::OfVersions(table, *plan.target, *plan.current);
  const RowCodec codec(comparison.schema(), key);
  ChangeCounts counts(codec);
  const auto turnover = TurnoverOf({{.files = plan.restored.ToVector()}, {.files = plan.removed.ToVector()}});
  if (turnover && comparison.rows.is_one_sided()) {
    counts.inserts = turnover->added;
    counts.deletes = turnover->removed;
    return counts;
  }
  RowChanges changes(table.shared_context(), RowDiff(table, comparison, codec), RepeatedKeys::kLeaveUnpaired);
  while (const auto change = changes.Next()) counts.Add(codec, *change);
  return counts;
}

}  // namespace

RestoreLoss FindLoss(const TableHandle& table, const RestorePlan& plan, const std::vector<std::string>& key) {
  RestoreLoss loss{DescribeCommits(table, plan.target->version() + 1, plan.current->version())};
  try {
    loss.rows = CountChanges(table, plan, key);
  } catch (const Error& error) {
    // A damaged latest version is one reason to restore.
    if (!IsUnreadable(error)) throw;
    loss.why_uncounted = error.what();
  }
  return loss;
}

}  // namespace upriver
