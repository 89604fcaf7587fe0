#pragma once

#include <cstdint>
#include <vector>

#include "base/stream.h"

namespace upriver {

/// The values at these rows, which ascend and are not none. A run without gaps is not copied.
ArrayPtr TakeAscending(const ArrayPtr& array, const std::vector<std::int32_t>& rows);

}  // namespace upriver
