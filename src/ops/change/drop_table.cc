#include "ops/change/drop_table.h"

#include <filesystem>

#include "base/text.h"
#include "storage/empty_folders.h"
#include "storage/local_folders.h"
#include "table/archive_layout.h"
#include "table/branch_record.h"

namespace upriver {
namespace {

void DeleteAllUnder(Store& store, const std::string& folder, const std::string& spared_file) {
  std::vector<std::string> files;
  for (const ObjectInfo& object : store.List(folder, {.recursive = true, .names_only = true})) {
    files.push_back(JoinLocation(folder, object.name));
  }
  std::erase(files, spared_file);
  store.Delete(files);
}

void RequireNoArchiveInside(const TableHandle& table) {
  const std::string marker = ArchivedLogPath(kArchiveMarker);
  for (const ObjectInfo& object : table.store().List(table.root(), {.recursive = true, .names_only = true})) {
    if (!object.name.ends_with(marker)) continue;
    const std::string location = JoinLocation(table.root(), object.name);
    throw Error(
        ErrorCode::kDenied,
        Format("cannot delete {}: it holds the archive {}", table.root(), ParentOf(ParentOf(location))),
        "move the archive elsewhere first");
  }
}

}  // namespace

void RequireNoTableInside(const TableHandle& table, std::string_view action) {
  if (IsLink(table.root())) return;
  for (const ObjectInfo& object : table.store().List(table.root(), {.recursive = true, .names_only = true})) {
    const std::size_t end = object.name.find("/_delta_log/");
    if (end == std::string::npos) continue;
    throw Error(ErrorCode::kDenied,
                Format("cannot {} {}: its folder holds another table, {}", action, table.root(),
                       object.name.substr(0, end)),
                "move that table elsewhere, or delete it, first");
  }
}

void RequireNoBranches(const TableHandle& table, std::string_view action) {
  const std::vector<std::string> names = BranchNames(table);
  if (names.empty()) return;
  throw Error(ErrorCode::kDenied,
              Format("cannot {} {}: it has branches ({})", action, table.root(), Join(names)),
              "merge each branch if it is wanted, and drop it with `upriver branch drop`");
}

StatePtr LatestIfUndamaged(const TableHandle& table) {
  try {
    return table.LatestIfExists();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    return nullptr;
  }
}

StatePtr LatestIfReadable(const TableHandle& table) {
  try {
    return LatestIfUndamaged(table);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported && error.code() != ErrorCode::kVersionUnavailable) throw;
    return nullptr;
  }
}

void DeleteTable(const TableHandle& table, const std::string& last_file) {
  if (!IsLink(table.root())) {
    RequireNoArchiveInside(table);
    // The log goes first, oldest first, so that no older version ever passes for the latest.
    DeleteAllUnder(table.store(), JoinLocation(table.root(), "_delta_log"), last_file);
    DeleteAllUnder(table.store(), table.root(), last_file);
    if (!last_file.empty()) table.store().Delete({last_file});
    DeleteEmptyAzureFolders(table.store(), table.root());
  }
  std::error_code error;
  if (!IsRemote(table.root())) std::filesystem::remove_all(table.root(), error);
  if (error) throw Error(ErrorCode::kStorage, Format("cannot delete {}: {}", table.root(), error.message()));
}

}  // namespace upriver
