#pragma once

#include <string>

#include "support/sandbox.h"
#include "table/table_handle.h"

// Looks at a sandbox table from underneath.

namespace upriver {

inline TableHandle LogOf(Sandbox& box, const std::string& table) {
  return {box.NewContext(), box.NewStore(), box.PathOf(table)};
}

inline std::string LogPath(const Sandbox& box, const std::string& table, Version version,
                           const char* suffix = ".json") {
  return box.PathOf(table) + "/_delta_log/" + VersionPrefix(version) + suffix;
}

inline Actions CommitOf(Sandbox& box, const std::string& table, Version version) {
  return LogOf(box, table).log().ReadCommit(version);
}

inline StatePtr LatestOf(Sandbox& box, const std::string& table) { return LogOf(box, table).Latest(); }

}  // namespace upriver
