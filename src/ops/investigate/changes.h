#pragma once

#include "engine/table_handle.h"

namespace upriver {

/// What to do about commits for which the table recorded no change data feed.
enum class MissingFeed {
  kDerive,  ///< Compare each one's files, and say so.
  kRefuse,  ///< As Spark's `table_changes` does.
};

/// The table's columns, `_change_type`, `_commit_version` and `_commit_timestamp`, oldest commit first.
Stream Changes(const TableHandle& table, const ChangesOptions& options,
               MissingFeed missing_feed = MissingFeed::kDerive);

}  // namespace upriver
