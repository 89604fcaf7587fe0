#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/actions.h"

// What a commit's operationMetrics mean. No specification covers them: Spark, delta-rs and upriver differ in
// their names and in what they count, and this is the one place that knows how.

namespace upriver {

/// A count under Spark's name for it, or the same name in the snake case of delta-rs.
std::optional<std::int64_t> FindMetric(const StringPairs& metrics, std::string_view spark_name);

/// What a commit says that it did to rows. A count that it does not record is absent.
struct CommitRows {
  std::optional<std::int64_t> inserted;
  std::optional<std::int64_t> updated;
  std::optional<std::int64_t> deleted;
  std::optional<std::int64_t> copied;  ///< Unchanged, but written again along with their file.
};

CommitRows CountCommitRows(const StringPairs& metrics);

/// What the commit's own metrics count that it does not hold, as when its file was cut at the end of a line.
/// Holding more than they count is no fault, since writers leave some actions uncounted.
std::optional<std::string> FindShortfall(const Actions& commit);

}  // namespace upriver
