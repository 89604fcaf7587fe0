#include "ops/change/drop_table.h"

#include <filesystem>

#include "base/text.h"
#include "retention/guards.h"
#include "retention/pins.h"

namespace upriver {
namespace {

void DeleteAllUnder(Store& store, const std::string& folder) {
  std::vector<std::string> files;
  for (const ObjectInfo& object : store.List(folder, {.recursive = true, .names_only = true})) {
    files.push_back(JoinLocation(folder, object.name));
  }
  store.Delete(files);
}

void RequireNoTableInside(const TableHandle& table, std::string_view action) {
  std::error_code ignored;
  if (!IsRemote(table.root()) && std::filesystem::is_symlink(table.root(), ignored)) return;
  for (const ObjectInfo& object : table.store().List(table.root(), {.recursive = true, .names_only = true})) {
    const std::size_t end = object.name.find("/_delta_log/");
    if (end == std::string::npos) continue;
    throw Error(ErrorCode::kDenied,
                Format("cannot {} {}: its folder holds another table, {}", action, table.root(),
                       object.name.substr(0, end)),
                "move that table elsewhere, or delete it, first");
  }
}

}  // namespace

void RequireReleasable(const TableHandle& table, bool moves_files, std::string_view action) {
  RequireUntagged(table, action);
  if (!moves_files) return;
  RequireNoTableInside(table, action);
  try {
    if (const StatePtr latest = table.LatestIfExists()) RequireListedUser(*latest, action);
  } catch (const Error& error) {
    // A damaged table is one that people most want to drop.
    if (error.code() != ErrorCode::kCorrupt) throw;
  }
}

void DropTable(const TableHandle& table, bool deletes_files) {
  PrepareDrop(table, deletes_files);
  if (!deletes_files) return;
  std::error_code error;
  const bool is_local = !IsRemote(table.root());
  if (!is_local || !std::filesystem::is_symlink(table.root(), error)) {
    // The log goes first, oldest first, so that no older version ever passes for the latest.
    DeleteAllUnder(table.store(), JoinLocation(table.root(), "_delta_log"));
    DeleteAllUnder(table.store(), table.root());
  }
  if (is_local) std::filesystem::remove_all(table.root(), error);
  if (error) throw Error(ErrorCode::kStorage, Format("cannot delete {}: {}", table.root(), error.message()));
}

}  // namespace upriver
