#pragma once

#include <cstdint>
#include <optional>

#include "table/table_handle.h"

namespace upriver {

/// What a commit takes from the one before it, and so must work out again whenever it loses its version: the
/// in-commit timestamp and fresh row ids.
class CommitStamps {
 public:
  /// `read` is null for a new table.
  CommitStamps(const TableHandle& table, StatePtr read, DefinitionPtr definition);

  /// Moves past a commit that won.
  void Follow(Version version, const Actions& winner);
  /// Completes the actions of this version, and gives its in-commit timestamp if it needs one.
  std::optional<Time> Stamp(Version version, Actions& actions) const;

 private:
  Time TimeOf(Version version, const std::optional<CommitInfo>& info) const;
  void AssignRowIds(Version version, Actions& actions) const;

  const TableHandle& table_;
  StatePtr read_;
  DefinitionPtr definition_;
  Time previous_time_;
  std::int64_t row_id_mark_ = -1;
};

}  // namespace upriver
