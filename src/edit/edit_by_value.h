#pragma once

#include <functional>
#include <vector>

#include "compare/row_diff.h"
#include "edit/row_edit.h"

namespace upriver {

/// Changes whose rows are known by their values, not their positions.
struct ValueEdits {
  /// Gives null at the end. Each `before` is a row of the transaction's version, and they come in order.
  std::function<const RowChange*()> next;
  /// Every row has one of these keys.
  const KeySelection& keys;
  bool only_inserts = false;
  /// For each of the codec's `fields()`, whether an update changes it or an insert needs it.
  std::vector<bool> written;
  /// The files that inserted rows once stood in.
  const std::vector<DataFile>& origins;
};

/// Generated columns that are NULL are computed afresh. The caller commits.
EditCounts EditByValue(Transaction& transaction, const RowCodec& codec, ValueEdits edits);

}  // namespace upriver
