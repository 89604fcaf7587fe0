#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "session/dropped_tables.h"

// Dropping named tables, bringing them back, and deleting them for good. Each function makes all its checks
// before it changes anything, and in a dry run only says what it would do.

namespace upriver {

struct DropOptions {
  bool purge = false;
  bool with_database = false;
};

/// Throws unless the table may lose its name, and if it is managed its folder. `action` is "drop" or "move".
void RequireNameReleasable(const TableSession& session, const TableName& name, const CatalogEntry& entry,
                           std::string_view action);

void DropTables(const TableSession& session, const std::vector<TableName>& names, const DropOptions& options);

/// Gives each table its name again, or the one table `new_name`. Creates their database if it is gone.
void UndropTables(const TableSession& session, const std::vector<DroppedTable>& tables,
                  const std::optional<std::string>& new_name = {});

/// Throws if the table is a dropped one, which a purge would delete from under any new name.
void RequireNotDropped(const TableSession& session, const TableHandle& table);

void PurgeDropped(const TableSession& session, const DroppedTable& dropped);

/// Purges the expired tables whose records are stored with this database's, and finishes any purge that was
/// cut short. Gives those tables. It warns of one that it must leave.
std::vector<DroppedTable> PurgeExpired(const TableSession& session, const DatabaseName& database,
                                       bool dry_run);

}  // namespace upriver
