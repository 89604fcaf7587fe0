#pragma once

#include "log/delta_log.h"

namespace upriver {

/// A row for each problem: `kind`, `version`, `path` and `problem`.
Stream Verify(const DeltaLog& log, const VerifyOptions& options);

}  // namespace upriver
