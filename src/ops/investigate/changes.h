#pragma once

#include "compare/changes_plan.h"
#include "engine/queries.h"
#include "table/table_handle.h"

namespace upriver {

/// The table's columns, `_change_type`, `_commit_version` and `_commit_timestamp`, oldest commit first.
Stream Changes(const TableHandle& table, const ChangesOptions& options,
               MissingFeed missing_feed = MissingFeed::kDerive);

struct ChangeFeed {
  Stream rows;
  Type table_columns;  ///< The first of the rows' columns, as the table declares them.
};
ChangeFeed OpenChangeFeed(const TableHandle& table, const ChangesOptions& options, MissingFeed missing_feed);

}  // namespace upriver
