#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scan/source.h"
#include "table/table_handle.h"

namespace upriver {

/// The parts of `TableSource(state)` as text, for other processes to read without opening the log. A task
/// holds the table's definition and one piece of one file, and no credentials. The predicate skips files.
std::vector<std::string> PlanScanTasks(const TableHandle& table, const StatePtr& state,
                                       const std::vector<int>& columns, const Predicate& predicate = {});

/// The rows of one task.
Stream ReadScanTask(const ContextPtr& context, const StorePtr& store, std::string_view task);

}  // namespace upriver
