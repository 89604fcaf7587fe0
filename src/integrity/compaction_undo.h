#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "table/table_handle.h"

// A compaction is a commit that swaps files and says that it changes no data. Files never change, so it
// states for ever that, in each partition, its inputs hold the same rows as its outputs. Wherever all those
// outputs are in the table, exactly as they were written, the inputs can take their place. An output that has
// gained a deletion vector or been rewritten ends that: the inputs would bring back rows that have been
// changed since.

namespace upriver {

/// Whether lost files can be replaced by older ones, and how.
struct CompactionUndo {
  struct Outcome {
    std::optional<Version> compaction;  ///< The one that wrote the file, if any did.
    bool is_replaced = false;
    std::string obstacle;  ///< Why that compaction cannot be undone.
    /// Sound files that hold some of its rows, and could take its place if the rest is given up.
    std::vector<DataFile> remains;
  };

  std::vector<Outcome> outcomes;  ///< One for each lost file.
  std::set<Version> versions;     ///< Of the compactions that are undone, in whole or in part.
  std::vector<DataFile> removed;  ///< Lost files, and the sound ones that were written with them.
  std::vector<DataFile> revived;  ///< Each has been read in full.
};

/// `lost` are files of `latest` that cannot be read. Older versions are rebuilt from `listing`.
CompactionUndo PlanCompactionUndo(const TableHandle& table, const LogListing& listing,
                                  const TableState& latest, const std::vector<DataFile>& lost);

}  // namespace upriver
