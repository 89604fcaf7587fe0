#pragma once

#include "engine/queries.h"
#include "table/table_handle.h"

namespace upriver {

/// Every change to each key whose row ever matched the condition, oldest first: the columns of `Changes`,
/// then
/// `_operation` and `_user`.
Stream Blame(const TableHandle& table, const BlameOptions& options);

}  // namespace upriver
