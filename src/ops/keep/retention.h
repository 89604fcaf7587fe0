#pragma once

#include "table/table_handle.h"

namespace upriver {

/// A row for each version that the log mentions, newest first: `version`, `timestamp`, `readable`, `reason`,
/// `expires` (when a vacuum may end it), `tags` and `log_expires` (when log cleanup may).
Stream DescribeRetention(const TableHandle& table);

}  // namespace upriver
