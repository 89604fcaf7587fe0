#pragma once

#include "table/table_handle.h"

namespace upriver {

/// A row for each problem: `kind`, `version`, `path` and `problem`.
Stream Verify(const TableHandle& held, const VerifyOptions& options);

}  // namespace upriver
