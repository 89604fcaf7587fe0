#include "ops/keep/archive.h"

#include "ops/keep/retention_summary.h"
#include "upriver/table_set.h"

namespace upriver {
namespace {

/// A table that was named with an `@` suffix gives just that version.
ArchiveOptions WithPinnedVersion(const TableHandle& table, ArchiveOptions options) {
  if (table.pinned) options.at = OneRef(table, options.at.value_or(Ref()));
  return options;
}

}  // namespace

Stream Table::RetentionSummary(const RetentionOptions& options) const {
  return SummariseRetention(RequireUnpinned(*handle_), options);
}

Stream Table::Archive(const std::string& destination, const ArchiveOptions& options) const {
  return upriver::Archive(TableGroup(*handle_), destination, WithPinnedVersion(*handle_, options));
}

Stream TableSet::RetentionSummary(const RetentionOptions& options) const {
  return Read([&](const Table& table) { return table.RetentionSummary(options); });
}

Stream TableSet::Archive(const std::string& destination, const ArchiveOptions& options) const {
  return upriver::Archive(*group_, destination,
                          group_->is_pattern() ? options : WithPinnedVersion(group_->table(0), options),
                          on_error_);
}

}  // namespace upriver
