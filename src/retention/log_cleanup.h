#pragma once

#include <cstdint>

#include "table/table_handle.h"

namespace upriver {

/// Deletes the log files that neither a retained nor a tagged version needs, unless the table turns that off.
/// Follows each checkpoint but a repair's. Gives the number of files deleted.
std::int64_t CleanLog(const TableHandle& table, const TableState& latest);

}  // namespace upriver
