#pragma once

#include <string>

#include "engine/table_handle.h"

namespace upriver {

/// One HTML page that needs nothing else: the table's timeline, its commits, and the diff of a range.
std::string Report(const TableHandle& table, const ReportOptions& options);

}  // namespace upriver
