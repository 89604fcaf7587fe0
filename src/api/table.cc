#include "upriver/table.h"

#include "base/text.h"
#include "ops/change/checkpoint.h"
#include "ops/change/optimize.h"
#include "ops/change/restore.h"
#include "ops/look/commit_search.h"
#include "ops/look/describe.h"
#include "ops/look/read.h"
#include "protocol/arrow_types.h"
#include "table/reference.h"

namespace upriver {

Snapshot::Snapshot(std::shared_ptr<const TableHandle> table, std::shared_ptr<const TableState> state)
    : table_(std::move(table)), state_(std::move(state)) {}

Version Snapshot::version() const { return state_->version(); }

Time Snapshot::timestamp() const {
  if (const auto time = Timeline(*table_).TimeOf(version())) return *time;
  throw Error(ErrorCode::kVersionUnavailable,
              Format("the time of version {} is unknown, as its commit file is gone", version()),
              "its rows can still be read");
}

std::shared_ptr<arrow::Schema> Snapshot::schema() const {
  return ToArrowSchema(state_->definition().schema());
}

Stream Snapshot::Scan(const ScanOptions& options) const { return Read(*table_, state_, options); }

Stream Snapshot::Files(const std::string& where) const { return ListFiles(*table_, state_, where); }

Table::Table(std::shared_ptr<const TableHandle> handle) : handle_(std::move(handle)) {}

const std::string& Table::location() const { return handle_->root(); }

Table Table::With(const CallOptions& options) const {
  return Table(std::make_shared<TableHandle>(handle_->For(handle_->context().For(options))));
}

Snapshot Table::At(const Ref& ref) const { return {handle_, ResolveState(*handle_, OneRef(*handle_, ref))}; }

Stream Table::History(std::optional<std::int64_t> limit) const {
  return upriver::History(RequireUnpinned(*handle_), limit);
}

Stream Table::SearchHistory(const HistoryOptions& options) const {
  return upriver::SearchHistory(TableGroup(RequireUnpinned(*handle_)), options);
}

Stream Table::Detail() const { return upriver::Detail(*handle_, *At().state_, handle_->name); }

Stream Table::Restore(const Ref& to, const RestoreOptions& options) const {
  return upriver::Restore(TableGroup(RequireUnpinned(*handle_)), to, options);
}

Stream Table::Optimize(const OptimizeOptions& options) const {
  return upriver::Optimize(RequireUnpinned(*handle_), options);
}

Stream Table::Checkpoint() const { return CheckpointLatest(RequireUnpinned(*handle_)); }

}  // namespace upriver
