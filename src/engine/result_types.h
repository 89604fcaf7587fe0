#pragma once

#include <optional>
#include <vector>

#include "engine/execution.h"

namespace upriver {

/// The Delta type of each column of a query, or nothing where Delta has none, as for an interval.
std::vector<std::optional<Type>> DeltaTypesOf(Execution& execution);

}  // namespace upriver
