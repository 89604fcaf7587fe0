#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/row_diff.h"
#include "ops/change/restore_plan.h"

namespace upriver {

/// What a restore would undo.
struct RestoreLoss {
  /// The newest of the commits, each as "version 5, UPDATE by alice at 2026-08-01T10:00:00Z".
  std::vector<std::string> commits;
  /// What they did to rows, all told. Nothing if the files that would tell cannot be read.
  std::optional<ChangeCounts> rows;
  std::string why_uncounted;
};

/// Reads the files that differ, unless the log tells. `key` may be empty.
RestoreLoss FindLoss(const TableHandle& table, const RestorePlan& plan, const std::vector<std::string>& key);

}  // namespace upriver
