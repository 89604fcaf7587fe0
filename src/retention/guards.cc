#include "retention/guards.h"

#include "base/text.h"
#include "retention/deleters.h"
#include "table/archive_layout.h"
#include "table/archive_link.h"

namespace upriver {
namespace {

Error ArchiveRefusal(const TableHandle& table, std::string_view action) {
  return {ErrorCode::kDenied, Format("cannot {} {}: it is an archive", action, table.root()),
          "only `upriver archive` changes it, and its --keep lets old versions go; `upriver clone --deep` "
          "makes a table from it that can be changed"};
}

bool HasArchiveMarker(Store& store, std::string_view folder) {
  return store.Stat(JoinLocation(folder, ArchivedLogPath(kArchiveMarker))).has_value();
}

/// The nearest folder above `location` that passes the test.
std::optional<std::string> FindFolderAbove(const std::string& location,
                                           const std::function<bool(std::string_view)>& passes) {
  const std::string inner = IsRemote(location) ? location : CanonicalLocation(location);
  // The last folder is a bucket, or one at the top of a disk.
  for (auto folder = ParentOf(inner); !folder.empty() && !folder.ends_with('/'); folder = ParentOf(folder)) {
    try {
      if (passes(folder)) return std::string(folder);
    } catch (const Error& error) {
      // Above a table's own place, a service may call the request a bad one rather than deny it.
      if (error.code() != ErrorCode::kDenied && error.code() != ErrorCode::kStorage) throw;
    }
  }
  return std::nullopt;
}

}  // namespace

void RequireListedUser(const TableState& latest, std::string_view action) {
  const Properties& properties = latest.definition().properties();
  const auto listed = properties.find(kRestoreUsers);
  if (listed == properties.end()) return;
  const std::string user = Context::user();
  for (const std::string& name : Split(listed->second, ',')) {
    if (EqualsIgnoreCase(Trim(name), user)) return;
  }
  throw Error(ErrorCode::kDenied,
              Format("cannot {}: the user '{}' is not in the property {} of {}, which is '{}'", action, user,
                     kRestoreUsers, latest.root(), listed->second),
              "ask one of those users to do it, or to add you");
}

void RequireNoVacuum(const TableHandle& table, const TableState& latest, std::string_view action) {
  if (table.archive().is_archive()) return;  // The vacuums in its log were the original's.
  const auto vacuums = UnfinishedVacuums(table, 0, latest.version());
  if (vacuums.empty()) return;
  const UnfinishedVacuum& vacuum = vacuums.back();
  throw Error(
      ErrorCode::kConflict,
      Format("cannot {}: a vacuum of {} may be deleting files: {} committed VACUUM START as version {} "
             "at {}, and no VACUUM END follows",
             action, table.root(), vacuum.engine, vacuum.version,
             FormatTime(vacuum.started, table.context().zone())),
      "try again when it has ended; if it died, `upriver vacuum --unlock` says so and deletes nothing");
}

void RequireNotArchive(const TableHandle& table, std::string_view action) {
  if (table.archive().is_archive()) throw ArchiveRefusal(table, action);
}

bool HoldsArchive(const TableHandle& table) {
  return HasArchiveMarker(table.store(), table.root()) ||
         table.store().Stat(JoinLocation(table.root(), ManifestPath(1)));
}

void RequireNoArchiveAt(const TableHandle& table, std::string_view action) {
  if (HoldsArchive(table)) throw ArchiveRefusal(table, action);
}

void RequireOutsideArchives(Store& store, const std::string& location, std::string_view action) {
  const auto archive =
      FindFolderAbove(location, [&](std::string_view folder) { return HasArchiveMarker(store, folder); });
  if (!archive) return;
  throw Error(ErrorCode::kDenied,
              Format("cannot {} {}: it lies in the archive {}", action, location, *archive),
              "choose a place outside it");
}

void RequireOutsideTables(Store& store, const std::string& location, std::string_view action) {
  const auto table = FindFolderAbove(location, [&](std::string_view folder) {
    return !store.List(JoinLocation(folder, "_delta_log"), {.names_only = true}).empty();
  });
  if (!table) return;
  throw Error(ErrorCode::kInvalidArgument,
              Format("cannot {} {}: it lies in the table {}, whose vacuum by another engine could delete it",
                     action, location, *table),
              "choose a place outside every table's folder");
}

bool IsUpkeepAllowed(const TableHandle& table, Upkeep upkeep) {
  const ManagingCatalog* catalog = table.log().catalog();
  return catalog == nullptr || catalog->View().allowed.contains(upkeep);
}

void RequireUpkeepAllowed(const TableHandle& table, Upkeep upkeep, std::string_view action) {
  if (IsUpkeepAllowed(table, upkeep)) return;
  throw Error(ErrorCode::kDenied,
              Format("cannot {} {}: its catalog does not allow other engines to", action,
                     table.name.value_or(table.root())),
              "leave it to the catalog's own upkeep");
}

void WarnIfAppendOnly(const TableHandle& table, const TableState& latest, std::string_view change) {
  if (!IsEnabled(latest.definition().properties(), kAppendOnly)) return;
  table.context().Warn(
      Format("{} removes files from {}, which is append-only; jobs that stream from it may "
             "count on rows never going away",
             change, latest.root()));
}

}  // namespace upriver
