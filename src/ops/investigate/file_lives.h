#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "protocol/row_set.h"
#include "table/table_handle.h"

namespace upriver {

/// Which of some versions hold each data file, and each of its rows. A point is an index into those versions.
struct FileLives {
  /// From one point up to, but not including, another.
  struct Span {
    std::int64_t from = 0;
    std::int64_t to = 0;
  };
  struct File {
    DataFile file;  ///< As it joined the table.
    DefinitionPtr definition;
    std::vector<Span> spans;
    /// Rows that a later deletion vector hid, after the first point that lacks them.
    std::vector<std::pair<std::int64_t, RowSet>> hidden;
  };

  Version last_version = 0;
  std::int64_t points = 0;
  std::vector<File> files;  ///< Each has a span.
  DefinitionPtr columns;    ///< The wanted ones, each in the widest type that it had.
  /// Whether one file gives different rows in different versions, as when a restore brings a column back.
  bool rereads_files = false;
};

/// `versions` ascend, and can all be read.
FileLives FollowFiles(const TableHandle& table, const LogListing& listing,
                      const std::vector<Version>& versions, const DefinitionPtr& columns);

}  // namespace upriver
