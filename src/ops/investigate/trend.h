#pragma once

#include <string>

#include "table/table_handle.h"

namespace upriver {

/// `version`, `timestamp` and the aggregates of a select list, at each readable version, oldest first. Every
/// version is read in the columns of the last.
Stream Trend(const TableHandle& table, const std::string& aggregates, const TrendOptions& options);

}  // namespace upriver
