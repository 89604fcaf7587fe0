#pragma once

#include <vector>
#include "engine/queries.h"
#include "protocol/column_path.h"
#include "table/table_handle.h"

namespace upriver {

struct OptimizePlan {
  StatePtr state;
  OptimizeOptions options;
  std::int64_t considered_files = 0;
  /// Each holds files of one partition, which are rewritten together.
  std::vector<std::vector<DataFile>> bins;
  std::vector<ColumnPath> order;  ///< Empty if the rows keep theirs.
};

/// Plans to rewrite small files, and files with many deleted rows, as large ones; or all of them, in Z-order.
OptimizePlan PlanOptimize(const TableHandle& table, const OptimizeOptions& options);
/// Gives the files that it added and removed.
Actions Apply(const TableHandle& table, const OptimizePlan& plan);

/// Both of those. Gives Spark's columns.
Stream Optimize(const TableHandle& table, const OptimizeOptions& options);

}  // namespace upriver
