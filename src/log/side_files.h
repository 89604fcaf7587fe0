#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "log/delta_log.h"

// Our own small records about a table, in its `_upriver` folder, which every engine's vacuum leaves alone.

namespace upriver {

struct SideFile {
  std::string name;
  Time modified;
  Properties fields;  ///< Empty if the file is damaged or of a later format.
};

std::string SideFileLocation(std::string_view root, std::string_view name);
/// Gives the name of the new file, which is unique and starts with `kind`.
std::string WriteSideFile(const DeltaLog& log, std::string_view kind, const Properties& fields);
std::vector<SideFile> ReadSideFiles(const DeltaLog& log, std::string_view kind);
void DeleteSideFile(const DeltaLog& log, std::string_view name);

}  // namespace upriver
