#include "ops/change/drop_table.h"

#include <filesystem>

#include "base/text.h"
#include "ops/keep/tag.h"
#include "retention/guards.h"

namespace upriver {
namespace {

void DeleteAllUnder(Store& store, const std::string& folder) {
  std::vector<std::string> files;
  for (const ObjectInfo& object : store.List(folder, {.recursive = true, .names_only = true})) {
    files.push_back(JoinLocation(folder, object.name));
  }
  store.Delete(files);
}

void RequireNoTableInside(const DeltaLog& log, std::string_view action) {
  std::error_code ignored;
  if (!IsRemote(log.root()) && std::filesystem::is_symlink(log.root(), ignored)) return;
  for (const ObjectInfo& object : log.store().List(log.root(), {.recursive = true, .names_only = true})) {
    const std::size_t end = object.name.find("/_delta_log/");
    if (end == std::string::npos) continue;
    throw Error(ErrorCode::kDenied,
                Format("cannot {} {}: its folder holds another table, {}", action, log.root(),
                       object.name.substr(0, end)),
                "move that table elsewhere, or delete it, first");
  }
}

}  // namespace

void RequireReleasable(const DeltaLog& log, bool moves_files, std::string_view action) {
  RequireUntagged(log, action);
  if (!moves_files) return;
  RequireNoTableInside(log, action);
  try {
    if (const StatePtr latest = TableState::LoadIfExists(log)) RequireListedUser(*latest, action);
  } catch (const Error& error) {
    // A damaged table is one that people most want to drop.
    if (error.code() != ErrorCode::kCorrupt) throw;
  }
}

void DropTable(const DeltaLog& log, bool deletes_files) {
  PrepareDrop(log, deletes_files);
  if (!deletes_files) return;
  std::error_code error;
  const bool is_local = !IsRemote(log.root());
  if (!is_local || !std::filesystem::is_symlink(log.root(), error)) {
    // The log goes first, oldest first, so that no older version ever passes for the latest.
    DeleteAllUnder(log.store(), JoinLocation(log.root(), "_delta_log"));
    DeleteAllUnder(log.store(), log.root());
  }
  if (is_local) std::filesystem::remove_all(log.root(), error);
  if (error) throw Error(ErrorCode::kStorage, Format("cannot delete {}: {}", log.root(), error.message()));
}

}  // namespace upriver
