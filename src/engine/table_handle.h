#pragma once

#include <optional>
#include <string>

#include "engine/queries.h"
#include "log/delta_log.h"

namespace upriver {

/// What every operation is given: where the table is, and an engine for those that need SQL.
struct TableHandle {
  DeltaLog log;
  EnginePtr engine;
  /// Set for a table named with a suffix such as `@v3`, which only reads accept.
  std::optional<Ref> pinned;
  /// Its full name, if a catalog found it.
  std::optional<std::string> name;

  Queries NewQueries() const { return {engine, log.shared_context()}; }
};

}  // namespace upriver
