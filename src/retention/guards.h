#pragma once

#include <string_view>

#include "log/managing_catalog.h"
#include "table/table_handle.h"

// Below, `action` completes "cannot ...".

namespace upriver {

/// Throws kDenied if the table lists the users who may restore, revert or vacuum, and this one is not among
/// them.
void RequireListedUser(const TableState& latest, std::string_view action);

/// Throws kConflict if a vacuum has announced itself, at or before this version, and has not ended. Whoever
/// revives old files calls this, then checks that they exist, then commits the very next version.
void RequireNoVacuum(const TableHandle& table, const TableState& latest, std::string_view action);

/// Throws kDenied if the table is an archive, which only `archive` may change. It goes by the listing that
/// the table last made, so it comes after a version has been loaded or looked for.
void RequireNotArchive(const TableHandle& table, std::string_view action);

/// Whether the folder has an archive's marker or its first manifest. It asks the store, and so also knows an
/// archive that has lost its log.
bool HoldsArchive(const TableHandle& table);
/// `RequireNotArchive` by that test, for whatever deletes files or needs no version of the table.
void RequireNoArchiveAt(const TableHandle& table, std::string_view action);
/// Throws kDenied if one of the folders above `location` is an archive. It passes over those that it cannot
/// look at.
void RequireOutsideArchives(Store& store, const std::string& location, std::string_view action);
/// The same for any Delta table, with kInvalidArgument.
void RequireOutsideTables(Store& store, const std::string& location, std::string_view action);

/// Always true unless a catalog manages the table.
bool IsUpkeepAllowed(const TableHandle& table, Upkeep upkeep);
void RequireUpkeepAllowed(const TableHandle& table, Upkeep upkeep, std::string_view action);

/// RESTORE and CLONE remove rows even from an append-only table, as in Spark. `change` is "the restore".
void WarnIfAppendOnly(const TableHandle& table, const TableState& latest, std::string_view change);

}  // namespace upriver
