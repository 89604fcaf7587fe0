#include "engine/table_handle.h"
#include "ops/keep/retention.h"
#include "ops/keep/tag.h"
#include "ops/keep/vacuum.h"
#include "ops/keep/verify.h"
#include "sql/sql_session.h"
#include "upriver/table.h"

namespace upriver {
namespace {

const DeltaLog& WholeTable(const TableHandle& table) {
  RequireUnpinned(table);
  return table.log;
}

Ref ChosenRef(const TableHandle& table, const Ref& at) {
  return OneRef(table, at.is_given() ? std::optional(at) : std::nullopt);
}

}  // namespace

Stream Table::AddTag(const std::string& name, const Ref& at) const {
  return upriver::AddTag(handle_->log, name, ChosenRef(*handle_, at));
}

Stream Table::DropTag(const std::string& name) const { return upriver::DropTag(WholeTable(*handle_), name); }

Stream Table::Tags() const { return ListTags(WholeTable(*handle_)); }

Stream Table::Retention() const { return DescribeRetention(WholeTable(*handle_)); }

Stream Table::Vacuum(const VacuumOptions& options) const {
  return upriver::Vacuum(WholeTable(*handle_), options);
}

Stream Table::Verify(const VerifyOptions& options) const {
  if (options.all) RequireUnpinned(*handle_);
  VerifyOptions chosen = options;
  chosen.at = ChosenRef(*handle_, options.at);
  return upriver::Verify(handle_->log, chosen);
}

}  // namespace upriver
