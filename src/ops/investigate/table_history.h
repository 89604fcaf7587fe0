#pragma once

#include "table/table_handle.h"

namespace upriver {

/// Each state of each row: the table's columns, `_from_version`, `_to_version`, `_valid_from` and
/// `_valid_to`. The ends are exclusive, and NULL for a state that still holds at the last version.
Stream TableHistory(const TableHandle& table, const TableHistoryOptions& options);

}  // namespace upriver
