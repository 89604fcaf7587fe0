#pragma once

#include <string>
#include <vector>

#include "table/table_handle.h"

// The key of a table is the columns that identify a row. Delta has none, so the user gives it, or keeps it in
// the property `kKeyProperty`.

namespace upriver {

/// `given`, unless that is empty; and then the columns of the property, if it is set, with a note that says
/// so.
std::vector<std::string> KeyOr(const Context& context, const TableDefinition& latest,
                               std::vector<std::string> given);
/// The same, for work that need not read the latest version, and goes on if that cannot be read.
std::vector<std::string> KeyOr(const TableHandle& table, std::vector<std::string> given);

}  // namespace upriver
