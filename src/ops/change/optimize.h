#pragma once

#include "engine/table_handle.h"

namespace upriver {

/// Rewrites small files, and files with many deleted rows, as large ones; or all of them, in Z-order.
Stream Optimize(const TableHandle& table, const OptimizeOptions& options);
/// Checkpoints the latest version, and cleans the log.
Stream CheckpointLatest(const DeltaLog& log);

}  // namespace upriver
