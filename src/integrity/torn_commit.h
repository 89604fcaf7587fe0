#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "table/table_handle.h"

namespace upriver {

/// A writer that does not create its commits atomically may still be at work on a file younger than this.
constexpr Duration kTornCommitAge = std::chrono::minutes(10);

/// A commit of which only a part reached the store.
struct TornCommit {
  LogFile file;
  std::string text;
  /// The rows that it inserted, updated or deleted, if its metrics have survived.
  std::optional<std::int64_t> changed_rows;
};

/// Gives the commit if it is empty, has a line that is not JSON, or lacks actions that its metrics count. One
/// that is whole is not torn, even if upriver cannot read it. Throws if the file cannot be fetched.
std::optional<TornCommit> ReadIfTorn(const TableHandle& table, const LogFile& commit);

}  // namespace upriver
