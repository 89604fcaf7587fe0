#pragma once

#include "table/table_handle.h"
#include "write/definition_change.h"

namespace upriver {

/// For a CREATE TABLE that names a table which is already there: throws unless whatever `spec` says of the
/// columns, layout and properties is true of it.
void RequireDescribedBy(const TableHandle& table, const TableState& state, const TableSpec& spec);

}  // namespace upriver
