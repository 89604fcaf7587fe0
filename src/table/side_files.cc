#include "table/side_files.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace upriver {
namespace {

constexpr int kFormatVersion = 1;

std::string FolderOf(std::string_view root) { return JoinLocation(root, "_upriver"); }

Properties ParseFields(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    return json.at("formatVersion") == kFormatVersion ? json.at("fields").get<Properties>() : Properties();
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

}  // namespace

std::string RecordText(const nlohmann::ordered_json& record) {
  try {
    return record.dump() + '\n';
  } catch (const nlohmann::json::type_error&) {
    throw Error(ErrorCode::kInvalidArgument, "cannot record a location or a name that is not UTF-8",
                "rename it");
  }
}

std::string SideFileLocation(std::string_view root, std::string_view name) {
  return JoinLocation(FolderOf(root), name);
}

std::string WriteSideFile(const TableHandle& table, std::string_view kind, const Properties& fields) {
  std::string name = Format("{}-{}.json", kind, RandomUuid());
  table.store().Put(SideFileLocation(table.root(), name),
                    RecordText({{"formatVersion", kFormatVersion}, {"fields", fields}}));
  return name;
}

std::vector<SideFile> ReadSideFiles(const TableHandle& table, std::string_view kind) {
  std::vector<SideFile> files;
  for (const ObjectInfo& object : table.store().List(FolderOf(table.root()), {})) {
    if (!object.name.starts_with(kind)) continue;
    if (const auto text = table.store().Get(SideFileLocation(table.root(), object.name))) {
      files.push_back({object.name, object.modified, ParseFields(*text)});
    }
  }
  return files;
}

void DeleteSideFile(const TableHandle& table, std::string_view name) {
  table.store().Delete({SideFileLocation(table.root(), name)});
  if (!IsRemote(table.root())) table.store().Delete({FolderOf(table.root())});
}

}  // namespace upriver
