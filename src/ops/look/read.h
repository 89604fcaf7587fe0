#pragma once

#include <string>

#include "engine/queries.h"
#include "log/table_state.h"

namespace upriver {

/// Needs the engine only for a condition.
Stream Read(const StatePtr& state, const EnginePtr& engine, const ScanOptions& options);
/// The data files that may hold a row matching `where`, from the log alone.
Stream ListFiles(const StatePtr& state, const EnginePtr& engine, const std::string& where);

}  // namespace upriver
