#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/queries.h"
#include "table/table_handle.h"

// Reads that one process plans from the log, and many run. All of them must be the same release of upriver.

namespace upriver {

struct ReadPlan {
  struct Task {
    std::string text;
    std::int64_t size_bytes = 0;  ///< Roughly what it reads.
  };

  Type schema;  ///< Of the result.
  std::vector<Task> tasks;
  /// Of a diff: whether rows of different tasks may cancel or pair.
  bool needs_shuffle = false;
};

/// Tasks for `ReadScanTask`. They give `columns`, or all, and also those that `where` names. It skips files,
/// and leaves the filtering of rows to the caller.
ReadPlan PlanRead(const TableHandle& table, const StatePtr& state, const ScanOptions& options);

// Tasks for `ReadChangeTask`, which give the columns of `Changes`.
ReadPlan PlanChanges(const TableHandle& table, const ChangesOptions& options);
/// Each row of a version as an insert.
ReadPlan PlanInserts(const TableHandle& table, const StatePtr& state);
/// Only commits that did nothing but add rows. The others are refused, or with `skip_others` left out.
ReadPlan PlanAppends(const TableHandle& table, const ChangesOptions& options, bool skip_others);
Stream ReadChangeTask(const ContextPtr& context, const StorePtr& store, const EnginePtr& engine,
                      std::string_view task);

/// A diff has three steps. `ReadDiffTask` gives the rows that may differ as `entry`, a binary, and `bucket`,
/// a long. The caller brings each bucket's entries together and sorts them. `FinishDiff` gives the changes.
/// The plan's schema is that of the compared rows, without `_change_type`.
ReadPlan PlanDiff(const TableHandle& table, const DiffOptions& options);
Stream ReadDiffTask(const ContextPtr& context, const StorePtr& store, std::string_view task,
                    const std::vector<std::string>& key);
Stream FinishDiff(const ContextPtr& context, const Type& schema, const std::vector<std::string>& key,
                  const Stream& sorted_entries);

}  // namespace upriver
