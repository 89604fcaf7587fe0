#pragma once

#include "engine/queries.h"
#include "table/table_handle.h"

namespace upriver {

/// The rows that differ between two versions, with `_change_type`; or with `summary`, their counts. Changes
/// of the schema and the properties are given as notes.
Stream Diff(const TableHandle& table, const DiffOptions& options);

/// The same between versions of any two tables, in the columns of the second. The `from` and `to` of the
/// options play no part.
Stream Diff(const TableHandle& from_table, const StatePtr& from, const TableHandle& to_table,
            const StatePtr& to, const DiffOptions& options);

}  // namespace upriver
