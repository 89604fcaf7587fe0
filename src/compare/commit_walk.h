#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include <unordered_set>
#include "compare/file_diff.h"
#include "log/replay.h"

namespace upriver {

/// What one commit did to the table.
struct Commit {
  Version version() const { return changed.after.version; }
  const DefinitionPtr& definition() const { return changed.after.definition; }
  std::string operation() const { return info ? info->operation.value_or("") : ""; }
  /// A count among its metrics, under Spark's name for it or the snake-case name of delta-rs.
  std::optional<std::int64_t> Metric(std::string_view spark_name) const;

  std::optional<CommitInfo> info;
  /// Its file actions that change data, and those that only rearrange it. Both hold the definitions on either
  /// side of the commit. Actions without effect, such as an add of a file that was there, are left out.
  FileDiff changed;
  FileDiff rearranged;
  std::vector<DataFile> change_files;
};

/// Reads commits in order, and follows the table through them. A remove need not repeat its file's partition
/// values and statistics, so each is looked up among the live files.
class CommitWalk {
 public:
  /// `first` must be a version that the listed log can rebuild. If the one before it cannot be, the removes
  /// of `first` are taken as they stand.
  CommitWalk(TableHandle table, const LogListing& listing, Version first);

  Version next() const { return next_; }
  /// The commits from `next()` to `last`.
  std::vector<Commit> ReadTo(Version last);

 private:
  /// Brings the files that these actions name from `base_` into `files_`.
  void LookUp(const std::vector<Actions>& commits);
  Commit Apply(Actions actions);

  TableHandle table_;
  StatePtr base_;  ///< Null before version 0.
  DefinitionPtr definition_;
  Version next_;
  LogListing listed_;  ///< The commits from the first on. Only a listed commit can come from a cache.
  /// Of the live files, only those that a commit has named so far.
  LiveFiles<DataFile> files_;
  std::unordered_set<std::string> looked_up_;
};

/// Adds a version that is later than all in `ranges`.
void Extend(std::vector<VersionRange>& ranges, Version version);
/// "version 3", "versions 0 to 4 and 7".
std::string VersionsText(const std::vector<VersionRange>& ranges);
/// The same, for a message that must name them all.
std::string VersionsText(const std::set<Version>& versions);

}  // namespace upriver
