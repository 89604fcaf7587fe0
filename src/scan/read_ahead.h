#pragma once

#include <functional>
#include <vector>

#include "scan/source.h"

namespace upriver {

/// Gives the batches of the parts in order, then null. From the first call, other threads read ahead in
/// bounded memory; they stop when the function is destroyed. A part's failure is thrown in its turn.
/// Several threads may call it at once.
std::function<Batch()> ReadAhead(const ContextPtr& context, std::vector<Source::Part> parts, bool is_remote);

}  // namespace upriver
