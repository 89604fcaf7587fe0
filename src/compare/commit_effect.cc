#include "compare/commit_effect.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/status.h"

namespace upriver {

CommitRows RowsChangedBy(const Commit& commit) {
  if (commit.changed.empty()) return {.inserted = 0, .updated = 0, .deleted = 0};
  const bool has_metrics = commit.info && commit.info->metrics;
  CommitRows rows = has_metrics ? CountCommitRows(*commit.info->metrics) : CommitRows();
  const std::string operation = commit.operation();
  const bool replaces_only = operation == "WRITE" || operation.find("TABLE") != std::string::npos;
  if (operation == "DELETE" || operation == "UPDATE") rows.inserted = 0;
  if (operation == "DELETE" || replaces_only || commit.changed.before.files.empty()) rows.updated = 0;
  if (operation == "UPDATE" || commit.changed.before.files.empty()) rows.deleted = 0;

  const std::optional<RowTurnover> files = TurnoverOf(commit.changed);
  if (!files) return rows;
  if (files->added == 0 || files->removed == 0) {
    return {.inserted = files->added, .updated = 0, .deleted = files->removed};
  }
  if (!rows.inserted && replaces_only) rows.inserted = files->added;
  if (!rows.inserted) return rows;
  rows.inserted = std::min(*rows.inserted, files->added);
  rows.deleted = std::max<std::int64_t>(*rows.inserted - (files->added - files->removed), 0);
  return rows;
}

std::vector<VersionRange> ForEachCommit(const TableHandle& table, const LogListing& listing,
                                        VersionRange wanted, const std::function<void(Commit)>& visit) {
  constexpr Version kCommitsAtOnce = 512;
  std::vector<VersionRange> left_out;
  std::optional<CommitWalk> walk;
  Version careful_until = -1;  // After a failure, commits are read singly to find the one at fault.
  for (Version next = std::max<Version>(wanted.first, 0); next <= wanted.last;) {
    const auto file = std::ranges::lower_bound(listing.commits, next, {}, &LogFile::version);
    if (file == listing.commits.end() || file->version > wanted.last) break;
    next = file->version;
    const Version last = next <= careful_until ? next : std::min(next + kCommitsAtOnce - 1, wanted.last);
    std::vector<Commit> commits;
    try {
      if (walk && walk->next() != next) walk.reset();
      // What a commit removed is known only from the version before it.
      if (!walk && (next == 0 || FindSegment(listing, next - 1))) walk.emplace(table, listing, next);
      if (walk) commits = walk->ReadTo(last);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      walk.reset();
      careful_until = std::max(careful_until, last);
      if (last > next) continue;
    }
    if (commits.empty()) Extend(left_out, next++);
    for (Commit& commit : commits) {
      visit(std::move(commit));
      ++next;
    }
  }
  return left_out;
}

}  // namespace upriver
