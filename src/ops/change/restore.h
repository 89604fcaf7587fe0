#pragma once

#include "log/delta_log.h"

namespace upriver {

/// Appends a commit that makes the table what it was at `to`. Gives Spark's columns.
Stream Restore(const DeltaLog& log, const Ref& to, const RestoreOptions& options);

}  // namespace upriver
