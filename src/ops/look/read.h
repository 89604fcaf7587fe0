#pragma once

#include <string>

#include "engine/queries.h"
#include "table/table_handle.h"

namespace upriver {

/// Needs the engine only for a condition.
Stream Read(const TableHandle& table, const StatePtr& state, const ScanOptions& options);
/// The data files that may hold a row matching `where`, from the log alone.
Stream ListFiles(const TableHandle& table, const StatePtr& state, const std::string& where);

}  // namespace upriver
