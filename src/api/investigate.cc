#include "ops/change/revert.h"
#include "ops/investigate/bisect.h"
#include "ops/investigate/blame.h"
#include "ops/investigate/changes.h"
#include "ops/investigate/diff.h"
#include "render/report.h"
#include "sql/sql_session.h"
#include "upriver/table.h"

namespace upriver {
namespace {

const TableHandle& Whole(const std::shared_ptr<const TableHandle>& table) {
  RequireUnpinned(*table);
  return *table;
}

}  // namespace

Stream Table::Changes(const ChangesOptions& options) const {
  return upriver::Changes(Whole(handle_), options);
}
Stream Table::Diff(const DiffOptions& options) const { return upriver::Diff(Whole(handle_), options); }
Stream Table::Blame(const BlameOptions& options) const { return upriver::Blame(Whole(handle_), options); }
Stream Table::Bisect(const BisectOptions& options) const { return upriver::Bisect(Whole(handle_), options); }
std::string Table::Report(const ReportOptions& options) const {
  return upriver::Report(Whole(handle_), options);
}

Stream Table::Revert(const Ref& commit, const RevertOptions& options) const {
  return upriver::Revert(Whole(handle_), commit, options);
}

}  // namespace upriver
