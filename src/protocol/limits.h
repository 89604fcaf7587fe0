#pragma once

#include <cstdint>

// Bounds on what we parse from a table, far above those of real tables. Past them we refuse at once.

namespace upriver {

constexpr std::int64_t kMaxActionBytes = std::int64_t{64} << 20;  ///< One line of a commit.
constexpr int kMaxJsonDepth = 400;                                ///< Some 130 structs inside one another.
constexpr std::int64_t kMaxDeletionVectorBytes = std::int64_t{256} << 20;

}  // namespace upriver
