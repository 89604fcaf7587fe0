#pragma once

#include <set>
#include <string>
#include <vector>

#include "compare/key_undo.h"
#include "table/table_handle.h"
#include "write/transaction.h"

// A revert's commit records what it undid, so that running the same revert again undoes nothing twice.

namespace upriver {

/// What a REVERT commit says of itself.
struct RevertRecord {
  bool is_whole() const { return where.empty() && columns.empty() && !skipped_conflicts; }
  /// Whether its description alone shows that it leaves nothing to do, in the versions that it names, for a
  /// revert of `latest` with these options. If not, the rows say what is left.
  bool Covers(const TableHandle& table, const TableState& latest, const RevertOptions& options) const;
  /// As a revert of `latest` by this key sees it. `own` is the definition at its own version.
  RevertReach ReachFor(const TableDefinition& own, const TableDefinition& latest,
                       const std::vector<std::string>& later_key) const;

  Version version = 0;  ///< Its own.
  std::set<Version> undid;
  std::string where;
  std::string zone;     ///< In which `where` was evaluated.
  std::string columns;  ///< As a JSON list, or empty.
  std::string key;      ///< As a JSON list.
  bool skipped_conflicts = false;
  /// It could not find the damaged rows that had changed again, so they may be there still.
  bool forced_without_key = false;
};

/// The start of the commit that reverts these versions.
Operation RevertOperation(const std::set<Version>& versions, const RevertOptions& options, const Zone& zone);

/// The reverts of any of `bad`, up to `latest`, that no later revert or restore has undone; oldest first.
/// A range or a condition may take in a revert of the very commits that it means. That is no bad commit, so
/// it is taken out of `bad`.
std::vector<RevertRecord> FindEarlierReverts(const TableHandle& table, const LogListing& listing,
                                             Version latest, std::set<Version>& bad);

}  // namespace upriver
