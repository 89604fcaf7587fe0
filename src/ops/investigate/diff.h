#pragma once

#include "engine/queries.h"
#include "table/table_handle.h"

namespace upriver {

/// The rows that differ between two versions, with `_change_type`; or with `summary`, their counts. Changes
/// of the schema and the properties are given as notes.
Stream Diff(const TableHandle& table, const DiffOptions& options);

}  // namespace upriver
