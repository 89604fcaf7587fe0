#include "distributed/cluster.h"

#include <algorithm>

namespace upriver {

// The sizes are Spark's own defaults for files.

void Workload::AddFile(std::int64_t size_bytes) {
  constexpr std::int64_t kOpeningBytes = 4 << 20;
  files += 1;
  bytes += size_bytes + kOpeningBytes;
}

int Workload::partitions() const {
  constexpr std::int64_t kPartitionBytes = 128 << 20;
  constexpr std::int64_t kLeastForManyFiles = 4;
  return static_cast<int>(std::max(std::min(files, kLeastForManyFiles), bytes / kPartitionBytes + 1));
}

}  // namespace upriver
