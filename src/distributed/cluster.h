#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/stream.h"

// Work that one process, the driver, hands to many in stages. What flows between stages is entries: byte
// strings, which distributed/entries.h reads and writes. A stage may run any number of times on the same
// entries, and only one run's output counts. So a stage writes only files that nothing names yet.

namespace upriver {

/// Runs stages, each with `RunStage`. Not thread-safe.
class Cluster {
 public:
  /// Names entries that the cluster has, or knows how to work out.
  using Data = int;

  struct Stage {
    std::string text;  ///< From `StageText`.
    std::vector<Data> inputs;
    /// It runs once for each. The entries of one bucket go to one of them, in order of their parts.
    int partitions = 1;
    /// Whether its output is needed more than once, and so worth keeping.
    bool is_reused = false;
  };

  virtual ~Cluster() = default;

  /// Entries that the driver made.
  virtual Data Send(const Stream& entries) = 0;
  virtual Data Add(const Stage& stage) = 0;
  /// Runs what it takes, and gives the entries of the part `kReportPart`, in any order.
  virtual std::vector<std::string> Reports(Data data) = 0;
};

/// How much there is to read, by which work is divided.
struct Workload {
  void AddFile(std::int64_t size_bytes);
  /// At least one.
  int partitions() const;

  std::int64_t files = 0;
  std::int64_t bytes = 0;  ///< With an allowance for opening each file.
};

}  // namespace upriver
