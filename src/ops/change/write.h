#pragma once

#include <optional>
#include <string>
#include <vector>

#include "edit/edit_plan.h"
#include "engine/queries.h"
#include "table/table_handle.h"
#include "write/append.h"
#include "write/definition_change.h"

// `state` is the latest version as the caller saw it, which is also the one that its query reads. It is null
// where there is no table yet.

namespace upriver {

/// Appends or overwrites, and creates the table if need be. Columns match by name, and no value is changed to
/// fit. Gives `version`, `num_written_rows`, `num_written_files`.
Stream Write(const TableHandle& table, const StatePtr& state, const Stream& rows,
             const WriteOptions& options);

enum class CreateMode { kCreate, kReplace, kCreateOrReplace };

/// CREATE or REPLACE TABLE. With `rows` it is AS SELECT, and they give the schema.
EditPlan PlanCreateTable(const TableHandle& table, const StatePtr& state, TableSpec spec, CreateMode mode,
                         bool is_managed, const Stream& rows = nullptr);

}  // namespace upriver
