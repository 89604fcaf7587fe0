#pragma once

#include <string>
#include <string_view>

#include "table/table_handle.h"

namespace upriver {

/// Throws if moving or deleting the table's folder would take another table along. `action` completes
/// "cannot ...".
void RequireNoTableInside(const TableHandle& table, std::string_view action);

/// Throws while the table has branches, which lie in its folder.
void RequireNoBranches(const TableHandle& table, std::string_view action);

/// Null where there is no table or its log is damaged. A damaged table is one that people most want to drop.
StatePtr LatestIfUndamaged(const TableHandle& table);
/// Null also for a table that upriver does not support, or whose versions cannot be rebuilt.
StatePtr LatestIfReadable(const TableHandle& table);

/// Deletes the table's folder with all its history, and `last_file` after all the others. Files that it names
/// elsewhere stay, and so does whatever a link leads to. It refuses a folder that is or holds an archive.
void DeleteTable(const TableHandle& table, const std::string& last_file = {});

}  // namespace upriver
