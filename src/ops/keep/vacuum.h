#pragma once

#include "table/table_handle.h"

namespace upriver {

/// Deletes the files in the table's folder that no retained or tagged version needs. Gives `path` and
/// `size_bytes` of each, and notes how many bytes that frees and which versions it ends.
Stream Vacuum(const TableHandle& table, const VacuumOptions& options);

}  // namespace upriver
