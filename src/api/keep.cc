#include "engine/queries.h"
#include "ops/keep/repair.h"
#include "ops/keep/retention.h"
#include "ops/keep/tag.h"
#include "ops/keep/vacuum.h"
#include "ops/keep/verify.h"
#include "table/table_handle.h"
#include "upriver/table.h"

namespace upriver {

Stream Table::AddTag(const std::string& name, const Ref& at) const {
  return upriver::AddTag(*handle_, name, OneRef(*handle_, at));
}

Stream Table::DropTag(const std::string& name) const {
  return upriver::DropTag(RequireUnpinned(*handle_), name);
}

Stream Table::Tags() const { return ListTags(RequireUnpinned(*handle_)); }

Stream Table::Retention() const { return DescribeRetention(RequireUnpinned(*handle_)); }

Stream Table::Vacuum(const VacuumOptions& options) const {
  return upriver::Vacuum(RequireUnpinned(*handle_), options);
}

Stream Table::Verify(const VerifyOptions& options) const {
  if (options.all) RequireUnpinned(*handle_);
  VerifyOptions chosen = options;
  chosen.at = OneRef(*handle_, options.at);
  return upriver::Verify(*handle_, chosen);
}

Stream Table::Repair(const RepairOptions& options) const {
  return upriver::Repair(RequireUnpinned(*handle_), options);
}

}  // namespace upriver
