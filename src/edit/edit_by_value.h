#pragma once

#include <functional>

#include "compare/row_diff.h"
#include "edit/row_edit.h"

namespace upriver {

/// Makes changes whose rows are known by their values, not their positions. Each `before` must be a row of
/// the transaction's version, and every row must have one of `keys`. Generated columns that are NULL are
/// computed afresh. `origins` are the files that inserted rows once stood in. `next_change` gives null at the
/// end. The caller commits.
EditCounts EditByValue(const TableHandle& table, Transaction& transaction, const RowCodec& codec,
                       const KeySelection& keys, const std::vector<DataFile>& origins,
                       const std::function<const RowChange*()>& next_change);

}  // namespace upriver
