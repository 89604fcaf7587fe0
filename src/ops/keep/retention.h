#pragma once

#include "log/delta_log.h"

namespace upriver {

/// A row for each version that the log mentions, newest first: `version`, `timestamp`, `readable`, `reason`,
/// `expires` (when a vacuum may end it), `tags` and `log_expires` (when log cleanup may).
Stream DescribeRetention(const DeltaLog& log);

}  // namespace upriver
