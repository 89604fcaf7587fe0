#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compare/row_diff.h"

namespace upriver {

/// What a report says, apart from how it looks.
struct Audit {
  static constexpr std::int64_t kMostCommits = 5000;
  static constexpr std::int64_t kMostChanges = 1000;
  static constexpr std::int64_t kMostCells = 50'000;

  struct Entry {
    Version version = 0;
    std::optional<Time> time;  ///< Nothing if its commit file is gone.
    std::string user;
    std::string operation;
    std::string message;
    StringPairs parameters;
    std::vector<std::string> tags;
    bool is_readable = false;
    /// Less the rows that its writer says it only copied. Nothing where the log does not tell.
    std::optional<RowTurnover> rows;
    std::int64_t added_bytes = 0;
    std::int64_t removed_bytes = 0;
  };

  std::string name;
  std::string location;
  Time made;
  Zone zone;
  Version from = 0;
  Version to = 0;
  VersionRange logged;         ///< All that the log holds.
  std::vector<Entry> entries;  ///< Consecutive versions, oldest first.
  std::vector<std::string> definition_changes;
  RowCodec codec;
  ChangeCounts counts;
  std::vector<RowChange> changes;  ///< All of them, or a `ChangeSample`.
};

Audit MakeAudit(const TableHandle& table, const ReportOptions& options);

}  // namespace upriver
