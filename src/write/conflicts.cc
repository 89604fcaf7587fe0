#include "write/conflicts.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/file_key.h"
#include "protocol/statistics.h"

namespace upriver {

void ConflictCheck::Run() const {
  CheckDefinition();
  if (!loser_.may_retry_) Fail("changed the table meanwhile");
  CheckTransactions();
  CheckAppends();
  CheckRemoves();
}

void ConflictCheck::CheckDefinition() const {
  if (!loser_.read_) Fail("created the table");
  const TableDefinition& read = loser_.read_->definition();
  if (winner_.protocol && *winner_.protocol != read.protocol()) Fail("changed the table's protocol");
  if (winner_.metadata && *winner_.metadata != read.metadata())
    Fail("changed the table's schema or properties");
}

void ConflictCheck::CheckTransactions() const {
  const auto& ours = loser_.actions_.domains;
  for (const Domain& domain : winner_.domains) {
    if (std::ranges::find(ours, domain.name, &Domain::name) != ours.end()) {
      Fail(Format("also changed the metadata domain {}", domain.name));
    }
  }
  for (const AppTransaction& app : winner_.transactions) {
    if (loser_.read_apps_.contains(app.app_id)) {
      Fail(Format("wrote batch {} of the same application, '{}'", app.version, app.app_id));
    }
  }
}

void ConflictCheck::CheckAppends() const {
  const std::string isolation = loser_.Isolation();
  const bool is_blind = winner_.info && winner_.info->is_blind_append.value_or(false);
  if (isolation == "SnapshotIsolation" ||
      (isolation == "WriteSerializable" && is_blind && !loser_.Redefines()))
    return;
  const FileFilter filter(loser_.read_->definition(),
                          loser_.read_whole_table_ ? Predicate() : Predicate::Or(loser_.read_predicates_),
                          loser_.table_.context());
  for (const DataFile& file : winner_.adds) {
    if (filter.MayMatch({}, [&](std::string_view name) { return FindValue(file.partition_values, name); })) {
      Fail("added files to a part of the table that this change read");
    }
  }
}

void ConflictCheck::CheckRemoves() const {
  if (winner_.removes.empty()) return;
  std::set<std::string> removed;
  for (const DataFile& file : loser_.actions_.removes) removed.insert(PathKey(file));
  for (const DataFile& file : winner_.removes) {
    const std::string key = PathKey(file);
    if (loser_.read_whole_table_ || loser_.read_paths_.contains(key) || removed.contains(key)) {
      Fail(Format("changed rows in {}, which this change read", file.path));
    }
  }
}

void ConflictCheck::Fail(const std::string& reason) const {
  const CommitInfo info = winner_.info.value_or(CommitInfo());
  throw Error(ErrorCode::kConflict,
              Format("cannot commit to {}: version {} ({}{}) {}", loser_.table_.root(), version_,
                     info.operation.value_or("an unnamed operation"),
                     info.user_name ? " by " + *info.user_name : "", reason),
              "nothing was committed; run it again if it is still wanted");
}

}  // namespace upriver
