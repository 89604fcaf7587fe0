#pragma once

#include "log/delta_log.h"

namespace upriver {

/// Throws unless the table may lose its name, and with `moves_files` its folder, by DROP or RENAME. `action`
/// completes "cannot ...".
void RequireReleasable(const DeltaLog& log, bool moves_files, std::string_view action);

/// With `deletes_files`, deletes the table's folder with all its history. Files that it names elsewhere stay.
void DropTable(const DeltaLog& log, bool deletes_files);

}  // namespace upriver
