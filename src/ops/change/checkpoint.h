#pragma once

#include "base/stream.h"
#include "table/table_handle.h"

namespace upriver {

/// Checkpoints the latest version, and cleans the log.
Stream CheckpointLatest(const TableHandle& table);

}  // namespace upriver
