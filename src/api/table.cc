#include "upriver/table.h"

#include "base/text.h"
#include "ops/change/optimize.h"
#include "ops/change/restore.h"
#include "ops/look/describe.h"
#include "ops/look/read.h"
#include "protocol/arrow_types.h"
#include "sql/sql_session.h"
#include "table/reference.h"

namespace upriver {

Snapshot::Snapshot(std::shared_ptr<const TableState> state, std::shared_ptr<Engine> engine)
    : state_(std::move(state)), engine_(std::move(engine)) {}

Version Snapshot::version() const { return state_->version(); }

Time Snapshot::timestamp() const {
  if (const auto time = Timeline(state_->log()).TimeOf(version())) return *time;
  throw Error(ErrorCode::kVersionUnavailable,
              Format("the time of version {} is unknown, as its commit file is gone", version()),
              "its rows can still be read");
}

std::shared_ptr<arrow::Schema> Snapshot::schema() const {
  return ToArrowSchema(state_->definition().schema());
}

Stream Snapshot::Scan(const ScanOptions& options) const { return Read(state_, engine_, options); }

Stream Snapshot::Files(const std::string& where) const { return ListFiles(state_, engine_, where); }

Table::Table(std::shared_ptr<const TableHandle> handle) : handle_(std::move(handle)) {}

const std::string& Table::location() const { return handle_->log.root(); }

Snapshot Table::At(const Ref& ref) const {
  const Ref chosen = OneRef(*handle_, ref.is_given() ? std::optional(ref) : std::nullopt);
  return {ResolveState(handle_->log, chosen), handle_->engine};
}

Stream Table::History(std::optional<std::int64_t> limit) const {
  RequireUnpinned(*handle_);
  return upriver::History(handle_->log, limit);
}

Stream Table::Detail() const { return upriver::Detail(*At().state_, handle_->name); }

Stream Table::Restore(const Ref& to, const RestoreOptions& options) const {
  RequireUnpinned(*handle_);
  return upriver::Restore(handle_->log, to, options);
}

Stream Table::Optimize(const OptimizeOptions& options) const {
  RequireUnpinned(*handle_);
  return upriver::Optimize(*handle_, options);
}

Stream Table::Checkpoint() const {
  RequireUnpinned(*handle_);
  return CheckpointLatest(handle_->log);
}

}  // namespace upriver
