#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "scan/table_scan.h"

// The things that tasks and reports are made of, as JSON and back.

namespace upriver {

/// For any bytes, UTF-8 or not.
nlohmann::json BytesJson(std::string_view bytes);
std::string ParseBytes(const nlohmann::json& json);

nlohmann::json DefinitionJson(const TableDefinition& definition);
DefinitionPtr ParseDefinition(const nlohmann::json& json);

/// Each as its add describes it.
nlohmann::json FilesJson(std::vector<DataFile> files);
std::vector<DataFile> ParseFiles(const nlohmann::json& json);

nlohmann::json ReadsJson(const std::vector<FileRead>& reads);
std::vector<FileRead> ParseReads(const nlohmann::json& json);

}  // namespace upriver
