#include "upriver/table_set.h"

#include "ops/change/restore.h"
#include "ops/change/revert.h"
#include "ops/investigate/check/check.h"
#include "ops/look/commit_search.h"
#include "ops/sets/tag_all.h"

namespace upriver {
namespace {

void RequireNonePinned(const TableGroup& tables) {
  if (!tables.is_pattern()) RequireUnpinned(tables.table(0));
}

}  // namespace

TableSet::TableSet(std::shared_ptr<const TableGroup> group) : group_(std::move(group)) {}

TableSet TableSet::With(const CallOptions& options) const {
  TableSet other = *this;
  other.group_ = std::make_shared<TableGroup>(group_->For(options));
  return other;
}

TableSet TableSet::OnError(std::function<void(const Error&)> handler) const {
  TableSet other = *this;
  other.on_error_ = std::move(handler);
  return other;
}

Stream TableSet::Read(const std::function<Stream(const Table&)>& read) const {
  return group_->Read(
      [&](const TableHandle& table) { return read(Table(std::make_shared<TableHandle>(table))); }, on_error_);
}

Stream TableSet::History(std::optional<std::int64_t> limit) const { return SearchHistory({.limit = limit}); }

Stream TableSet::SearchHistory(const HistoryOptions& options) const {
  RequireNonePinned(*group_);
  return upriver::SearchHistory(*group_, options, on_error_);
}

Stream TableSet::Check(const CheckOptions& options) const {
  RequireNonePinned(*group_);
  return CheckCommits(*group_, options, on_error_);
}

Stream TableSet::Detail() const { return Read(&Table::Detail); }

Stream TableSet::Retention() const { return Read(&Table::Retention); }

Stream TableSet::Tags() const { return Read(&Table::Tags); }

Stream TableSet::Verify(const VerifyOptions& options) const {
  VerifyOptions fixed = options;
  fixed.at = group_->OneInstant(options.at);
  return Read([&](const Table& table) { return table.Verify(fixed); });
}

Stream TableSet::AddTag(const std::string& name, const Ref& at) const {
  if (group_->is_pattern()) return AddTagToAll(*group_, name, at);
  return Read([&](const Table& table) { return table.AddTag(name, at); });
}

Stream TableSet::DropTag(const std::string& name) const {
  if (group_->is_pattern()) return DropTagFromAll(*group_, name);
  return Read([&](const Table& table) { return table.DropTag(name); });
}

Stream TableSet::Restore(const Ref& to, const RestoreOptions& options) const {
  RequireNonePinned(*group_);
  return upriver::Restore(*group_, to, options);
}

Stream TableSet::RevertCommits(const Commits& commits, const RevertOptions& options) const {
  RequireNonePinned(*group_);
  return Revert(*group_, commits, options);
}

}  // namespace upriver
