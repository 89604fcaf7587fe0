#pragma once

#include <optional>
#include <string>

#include "table/table_handle.h"

namespace upriver {

/// A commit that we have just made.
struct LandedCommit {
  Version version = 0;
  std::string txn_id;
  std::optional<Time> in_commit_timestamp;
  const Actions& actions;
  const TableDefinition& definition;  ///< Stands for whichever of protocol and metadata the actions lack.
  StatePtr before;                    ///< The version before it, or null if that is not at hand.
  /// Whether the totals of the version before may be carried on: it removes no file and adds only new ones.
  bool may_carry_totals = false;
};

/// Writes the commit's version checksum file. An append to a large table adds its files to the totals in the
/// previous checksum, and so does not read the table's file list. Any other commit counts the files afresh,
/// which costs little where it has read them anyway, and keeps a wrong total from being handed down.
void WriteChecksum(const TableHandle& table, const LandedCommit& commit);

}  // namespace upriver
