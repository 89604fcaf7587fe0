#pragma once

#include "engine/queries.h"
#include "table/table_handle.h"

namespace upriver {

/// The history row of a bad version that follows a good one. Throws if the answer is open.
Stream Bisect(const TableHandle& table, const BisectOptions& options);

}  // namespace upriver
