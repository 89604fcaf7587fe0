#pragma once

#include "table/table_handle.h"
#include "upriver/keep_options.h"

namespace upriver {

/// One row: what the table's history costs, and what a vacuum with this retention would free and end.
Stream SummariseRetention(const TableHandle& table, const RetentionOptions& options);

}  // namespace upriver
