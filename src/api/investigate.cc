#include "ops/change/revert.h"
#include "ops/investigate/bisect.h"
#include "ops/investigate/blame.h"
#include "ops/investigate/changes.h"
#include "ops/investigate/diff.h"
#include "render/report.h"
#include "upriver/table.h"

namespace upriver {

Stream Table::Changes(const ChangesOptions& options) const {
  return upriver::Changes(RequireUnpinned(*handle_), options);
}
Stream Table::Diff(const DiffOptions& options) const {
  return upriver::Diff(RequireUnpinned(*handle_), options);
}
Stream Table::Blame(const BlameOptions& options) const {
  return upriver::Blame(RequireUnpinned(*handle_), options);
}
Stream Table::Bisect(const BisectOptions& options) const {
  return upriver::Bisect(RequireUnpinned(*handle_), options);
}
std::string Table::Report(const ReportOptions& options) const {
  return ReportPage(MakeAudit(RequireUnpinned(*handle_), options));
}

Stream Table::Revert(const Ref& commit, const RevertOptions& options) const {
  return upriver::Revert(RequireUnpinned(*handle_), commit, options);
}

}  // namespace upriver
