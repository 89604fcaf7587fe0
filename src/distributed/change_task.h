#pragma once

#include <string>
#include <string_view>

#include "compare/changes_plan.h"

// Changed rows as text, for another process to read without opening the log. It holds no credentials.

namespace upriver {

/// A `CommitChanges` with its columns chosen. A diff sets only the comparison.
struct ChangedRows {
  Version version = 0;
  Time timestamp;
  CommitChanges::Kind kind = CommitChanges::Kind::kAsTheyStand;
  Comparison comparison;
};

std::string ChangeTaskText(const std::string& root, const ChangedRows& changes);

struct ChangeTask {
  static ChangeTask Parse(std::string_view text);

  std::string root;
  ChangedRows changes;
};

}  // namespace upriver
