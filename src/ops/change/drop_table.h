#pragma once

#include "table/table_handle.h"

namespace upriver {

/// Throws unless the table may lose its name, and with `moves_files` its folder, by DROP or RENAME. `action`
/// completes "cannot ...".
void RequireReleasable(const TableHandle& table, bool moves_files, std::string_view action);

/// With `deletes_files`, deletes the table's folder with all its history. Files that it names elsewhere stay.
void DropTable(const TableHandle& table, bool deletes_files);

}  // namespace upriver
