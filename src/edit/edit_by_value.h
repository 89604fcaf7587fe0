#pragma once

#include <functional>
#include <optional>

#include "compare/row_diff.h"
#include "edit/row_edit.h"

namespace upriver {

/// Makes changes whose rows are known by their values, not their positions. Each `before` must be a row of
/// the transaction's version, and every row must have one of `keys`. Generated columns of updated rows are
/// computed afresh. `origins` are the files that inserted rows once stood in. The caller commits.
EditCounts EditByValue(const TableHandle& table, Transaction& transaction, const RowCodec& codec,
                       const KeySelection& keys, const std::vector<DataFile>& origins,
                       const std::function<std::optional<RowChange>()>& next_change);

}  // namespace upriver
