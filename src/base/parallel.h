#pragma once

#include <cstddef>
#include <functional>

namespace upriver {

/// Calls `body(i)` for each i below `count`, starting them in order, on up to `threads` threads including the
/// caller's. After a call throws no more start, and the exception of the lowest i is rethrown.
void ParallelFor(std::size_t count, int threads, const std::function<void(std::size_t)>& body);

}  // namespace upriver
