#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/stream.h"
#include "table/table_handle.h"
#include "table/timeline.h"

namespace upriver {

/// Spark's DESCRIBE HISTORY, newest first, from `last` down.
Stream History(const TableHandle& table, std::optional<std::int64_t> limit, Version last = INT64_MAX);
/// The same rows for just these versions.
Stream HistoryOf(Timeline& timeline, const std::vector<Version>& versions);

/// Spark's DESCRIBE DETAIL. `name` is the table's in its catalog, if it was found by one.
Stream Detail(const TableHandle& table, const TableState& state, const std::optional<std::string>& name = {});

}  // namespace upriver
