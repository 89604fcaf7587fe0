#pragma once

#include <functional>
#include "edit/edit_plan.h"
#include "engine/queries.h"
#include "table/table_handle.h"
#include "write/append.h"

namespace upriver {

/// The plan of a write, but for its rows, which the caller adds. Nothing if the batch was committed before.
/// `state` is the latest version, or null where there is no table yet.
std::optional<EditPlan> PlanWriteOf(const TableHandle& table, const StatePtr& state,
                                    const WriteOptions& options,
                                    const std::function<DefinitionPtr()>& define);
/// Applies that, and gives `version`, `num_written_rows` and `num_written_files`.
Stream ApplyWrite(const StatePtr& state, std::optional<EditPlan> plan);

/// The definition under which `Write` stores rows of this schema. `table` is null where there is none yet.
DefinitionPtr DefinitionForWrite(const TableDefinition* table, const Type& incoming,
                                 const WriteOptions& options, Time now);

}  // namespace upriver
