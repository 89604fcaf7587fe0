#include "ops/change/revert.h"
#include "ops/investigate/bisect.h"
#include "ops/investigate/blame.h"
#include "ops/investigate/changes.h"
#include "ops/investigate/check/check.h"
#include "ops/investigate/diff.h"
#include "ops/investigate/show_commit.h"
#include "ops/investigate/table_history.h"
#include "ops/investigate/trend.h"
#include "render/report.h"
#include "table/reference.h"
#include "table/row_key.h"
#include "upriver/table.h"

namespace upriver {
namespace {

template <typename Settings>
Settings WithKey(const TableHandle& table, Settings options) {
  options.key = KeyOr(table, options.key);
  return options;
}

}  // namespace

std::vector<std::string> Table::Key() const { return KeyOr(*handle_, {}); }

Stream Table::Changes(const ChangesOptions& options) const {
  return upriver::Changes(RequireUnpinned(*handle_), WithKey(*handle_, options));
}
Stream Table::Diff(const DiffOptions& options) const {
  return upriver::Diff(RequireUnpinned(*handle_), WithKey(*handle_, options));
}
Stream Table::Diff(const Table& other, const DiffOptions& options) const {
  const StatePtr from = ResolveState(*handle_, OneRef(*handle_, options.from));
  const StatePtr to = ResolveState(*other.handle_, OneRef(*other.handle_, options.to));
  return upriver::Diff(*handle_, from, *other.handle_, to,
                       WithKey(*other.handle_, WithKey(*handle_, options)));
}
Stream Table::Check(const CheckOptions& options) const {
  return CheckCommits(TableGroup(RequireUnpinned(*handle_)), options);
}
Stream Table::Show(const Ref& commit, const ShowOptions& options) const {
  return ShowCommit(*handle_, OneRef(*handle_, commit), WithKey(*handle_, options));
}
Stream Table::Trend(const std::string& aggregates, const TrendOptions& options) const {
  return upriver::Trend(RequireUnpinned(*handle_), aggregates, options);
}
Stream Table::TableHistory(const TableHistoryOptions& options) const {
  return upriver::TableHistory(RequireUnpinned(*handle_), WithKey(*handle_, options));
}
Stream Table::Blame(const BlameOptions& options) const {
  return upriver::Blame(RequireUnpinned(*handle_), WithKey(*handle_, options));
}
Stream Table::Bisect(const BisectOptions& options) const {
  return upriver::Bisect(RequireUnpinned(*handle_), options);
}
std::string Table::Report(const ReportOptions& options) const {
  return ReportPage(MakeAudit(RequireUnpinned(*handle_), WithKey(*handle_, options)));
}

Stream Table::Revert(const Ref& commit, const RevertOptions& options) const {
  return RevertCommits({.versions = {commit}}, options);
}
Stream Table::RevertCommits(const Commits& commits, const RevertOptions& options) const {
  return upriver::Revert(TableGroup(RequireUnpinned(*handle_)), commits, options);
}

}  // namespace upriver
