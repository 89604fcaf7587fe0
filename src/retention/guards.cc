#include "retention/guards.h"

#include "base/text.h"
#include "retention/deleters.h"
#include "table/archive_link.h"

namespace upriver {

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
  if (!table.archive().is_archive()) return;
  throw Error(
      ErrorCode::kDenied, Format("cannot {} {}: it is an archive", action, table.root()),
      "only `upriver archive` changes it, and its --keep lets old versions go; `upriver clone --deep` "
      "makes a table from it that can be changed");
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
