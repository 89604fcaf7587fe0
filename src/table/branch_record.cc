#include "table/branch_record.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "table/side_files.h"

namespace upriver {
namespace {

constexpr int kBranchFormatVersion = 1;
const std::string kBranchMarkPrefix = "upriver.branch.";
constexpr std::string_view kBranchSuffix = ".json";
constexpr std::array<std::string_view, 3> kBranchFilesNames = {"linked", "pointedAt", "copied"};

bool IsBranchName(const std::string& name) {
  constexpr std::size_t kLongest = 100;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() <= kLongest && std::isalnum(static_cast<unsigned char>(name[0])) != 0 &&
         std::ranges::all_of(name, is_allowed) && !name.ends_with(kBranchSuffix) && !name.ends_with('.');
}

}  // namespace

void RequireBranchName(const std::string& name) {
  if (IsBranchName(name)) return;
  throw Error(ErrorCode::kInvalidArgument, Format("'{}' cannot name a branch", name),
              "use up to 100 ASCII letters, digits, '_', '-' and '.', starting with a letter or a digit");
}

std::string BranchLocation(const TableHandle& parent, const std::string& name) {
  RequireBranchName(name);
  return JoinLocation(JoinLocation(parent.root(), kBranchFolder), name);
}

std::string BranchRecordLocation(const TableHandle& parent, const std::string& name) {
  return BranchLocation(parent, name).append(kBranchSuffix);
}

std::string BranchRecordJson(const BranchRecord& record) {
  return RecordText({{"formatVersion", kBranchFormatVersion},
                     {"id", record.id},
                     {"parentId", record.parent_id},
                     {"parentVersion", record.parent_version},
                     {"files", kBranchFilesNames.at(static_cast<std::size_t>(record.files))},
                     {"created", ToMillis(record.created)},
                     {"user", record.user}});
}

std::optional<BranchRecord> ReadBranchRecord(const TableHandle& parent, const std::string& name) {
  const std::string location = BranchRecordLocation(parent, name);
  const auto text = parent.store().Get(location);
  if (!text) return std::nullopt;
  const auto damaged = [&](std::string_view cause) {
    return Error(ErrorCode::kCorrupt, Format("the branch record {} is damaged: {}", location, cause),
                 "the branch can still be read by its path; `upriver branch drop --force` removes it");
  };
  try {
    const auto json = nlohmann::json::parse(*text);
    if (json.at("formatVersion").get<int>() > kBranchFormatVersion) {
      throw Error(ErrorCode::kUnsupported, Format("{} was written by a later upriver", location),
                  "upgrade upriver");
    }
    const auto* files = std::ranges::find(kBranchFilesNames, json.at("files").get<std::string>());
    if (files == kBranchFilesNames.end()) throw damaged("it does not say how the branch got its files");
    return BranchRecord{.name = name,
                        .id = json.at("id"),
                        .parent_id = json.at("parentId"),
                        .parent_version = json.at("parentVersion"),
                        .files = static_cast<BranchFiles>(files - kBranchFilesNames.begin()),
                        .created = FromMillis(json.at("created").get<std::int64_t>()),
                        .user = json.at("user")};
  } catch (const nlohmann::json::exception& error) {
    throw damaged(error.what());
  }
}

std::vector<std::string> BranchNames(const TableHandle& parent) {
  std::vector<std::string> names;
  for (const ObjectInfo& object :
       parent.store().List(JoinLocation(parent.root(), kBranchFolder), {.names_only = true})) {
    if (object.is_folder || !object.name.ends_with(kBranchSuffix)) continue;
    std::string name = object.name.substr(0, object.name.size() - kBranchSuffix.size());
    if (IsBranchName(name)) names.push_back(std::move(name));
  }
  return names;
}

std::string BranchMark(const BranchRecord& record) { return kBranchMarkPrefix + record.id; }

bool IsBranchMark(const std::string& app_id) { return app_id.starts_with(kBranchMarkPrefix); }

std::optional<BranchOrigin> FindBranchOrigin(const TableHandle& table) {
  const std::string_view folder = ParentOf(table.root());
  if (!folder.ends_with("/" + kBranchFolder)) return std::nullopt;
  const std::string name = table.root().substr(folder.size() + 1);
  const TableHandle parent = table.Sibling(std::string(ParentOf(folder)));
  const auto record = IsBranchName(name) ? ReadBranchRecord(parent, name) : std::nullopt;
  return record ? std::optional(BranchOrigin{parent, *record}) : std::nullopt;
}

}  // namespace upriver
