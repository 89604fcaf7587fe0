#pragma once

#include <map>
#include <string>

#include "upriver/types.h"

namespace upriver {

/// The file of profiles that Databricks' own tools read. As in those, a profile inherits nothing from
/// DEFAULT.
struct DatabricksProfiles {
  std::string file;
  std::map<std::string, Properties> by_name;  ///< The keys of each are in lower case.
  std::string default_name = "DEFAULT";
};

/// An empty `file` means ~/.databrickscfg, and an absent one has no profiles. Throws for a line that could
/// put a secret under the wrong host, and never repeats the line.
DatabricksProfiles ReadDatabricksProfiles(const std::string& file);

}  // namespace upriver
