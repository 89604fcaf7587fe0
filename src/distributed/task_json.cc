#include "distributed/task_json.h"

#include <arrow/util/base64.h>

namespace upriver {
namespace {

using Json = nlohmann::json;

}  // namespace

Json BytesJson(std::string_view bytes) { return arrow::util::base64_encode(bytes); }

std::string ParseBytes(const Json& json) { return arrow::util::base64_decode(json.get<std::string>()); }

Json DefinitionJson(const TableDefinition& definition) {
  return ActionsJson({.protocol = definition.protocol(), .metadata = definition.metadata()});
}

DefinitionPtr ParseDefinition(const Json& json) {
  const Actions actions = ParseActions(json, "a task");
  return std::make_shared<TableDefinition>(actions.protocol.value(), actions.metadata.value());
}

Json FilesJson(std::vector<DataFile> files) { return ActionsJson({.adds = std::move(files)}); }

std::vector<DataFile> ParseFiles(const Json& json) {
  const std::string text = json;
  return text.empty() ? std::vector<DataFile>() : ParseActions(text, "a task").adds;
}

Json ReadsJson(const std::vector<FileRead>& reads) {
  std::vector<DataFile> files;
  Json only_rows = Json::array();
  for (const FileRead& read : reads) {
    files.push_back(read.file);
    only_rows.push_back(read.only_rows ? BytesJson(read.only_rows->Serialize()) : Json());
  }
  return {{"files", FilesJson(std::move(files))}, {"only_rows", only_rows}};
}

std::vector<FileRead> ParseReads(const Json& json) {
  std::vector<FileRead> reads;
  for (DataFile& file : ParseFiles(json.at("files"))) {
    const Json& only = json.at("only_rows").at(reads.size());
    FileRead& read = reads.emplace_back(std::move(file));
    if (!only.is_null()) read.only_rows = RowSet::Deserialize(ParseBytes(only)).value();
  }
  return reads;
}

}  // namespace upriver
