#pragma once

#include <string>

#include "log/table_state.h"
#include "support/sandbox.h"

// Looks at a sandbox table from underneath.

namespace upriver {

inline DeltaLog LogOf(Sandbox& box, const std::string& table) {
  return {box.NewContext(), box.NewStore(), box.PathOf(table)};
}

inline std::string LogPath(const Sandbox& box, const std::string& table, Version version,
                           const char* suffix = ".json") {
  return box.PathOf(table) + "/_delta_log/" + VersionPrefix(version) + suffix;
}

inline Actions CommitOf(Sandbox& box, const std::string& table, Version version) {
  return LogOf(box, table).ReadCommit(version);
}

inline StatePtr LatestOf(Sandbox& box, const std::string& table) {
  return TableState::Load(LogOf(box, table));
}

}  // namespace upriver
