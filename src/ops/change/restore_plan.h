#pragma once

#include <optional>
#include <string>
#include <vector>

#include "table/table_handle.h"
#include "write/staged_commit.h"

namespace upriver {

/// A property that differs between the latest version and the one to restore. Nothing means that it is unset.
struct PropertyDifference {
  std::string key;
  std::optional<std::string> now;
  std::optional<std::string> then;
  std::optional<std::string> afterwards;  ///< It stays as it is now where that guards the table's history.
};

struct RestorePlan {
  bool has_nothing_to_do() const { return target->version() == current->version(); }
  /// A restore never retries, so this is the version that it commits, if any.
  Version new_version() const { return current->version() + 1; }

  StatePtr current;
  StatePtr target;
  std::optional<Time> asked_time;  ///< If the target was named by a time.
  FileList files_afterwards;
  FileList removed;
  FileList restored;
  DefinitionPtr definition;
  std::vector<PropertyDifference> properties;
  /// The jobs that have committed batches since the target, and will not send them again.
  std::vector<AppTransaction> jobs_ahead;
};

/// Throws unless every file that the version needs is there, and will stay.
RestorePlan PlanRestore(const TableHandle& table, const Ref& to, bool dry_run);
/// The commit that makes the table what it was.
StagedCommit Stage(const TableHandle& table, const RestorePlan& plan);

}  // namespace upriver
