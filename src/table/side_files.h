#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/table_handle.h"

// Our own small records about a table, in its `_upriver` folder, which every engine's vacuum leaves alone.

namespace upriver {

struct SideFile {
  std::string name;
  Time modified;
  Properties fields;  ///< Empty if the file is damaged or of a later format.
};

/// The text of a side file or a tag. Refuses text that is not UTF-8, which could not be read back.
std::string RecordText(const nlohmann::ordered_json& record);

std::string SideFileLocation(std::string_view root, std::string_view name);
/// Gives the name of the new file, which is unique and starts with `kind`.
std::string WriteSideFile(const TableHandle& table, std::string_view kind, const Properties& fields);
std::vector<SideFile> ReadSideFiles(const TableHandle& table, std::string_view kind);
void DeleteSideFile(const TableHandle& table, std::string_view name);

}  // namespace upriver
