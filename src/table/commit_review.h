#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>
#include "table/problem.h"
#include "table/table_handle.h"

namespace upriver {

/// What one pass over the commits found.
struct CommitReview {
  /// Commits that parse, but contradict their own metrics or their checksum files.
  std::vector<Problem> problems;
  /// The checksum files that go on contradicting the log after one that is among the `problems`.
  std::vector<Problem> repeated_problems;
  /// The versions whose checksum file agrees with the commits.
  std::set<Version> confirmed_versions;
  std::vector<std::pair<Version, DataFile>> change_files;
  /// Each definition by the version from which it holds. Null where the log does not tell.
  std::map<Version, DefinitionPtr> definitions;

  DefinitionPtr DefinitionAt(Version version) const;
};

/// Commits that are missing or do not parse are passed over: `VerifyLog` reports those.
CommitReview ReviewCommits(const TableHandle& table, const LogListing& listing);

}  // namespace upriver
