#pragma once

#include <functional>
#include <vector>

#include "compare/row_diff.h"
#include "edit/row_edit.h"

namespace upriver {

/// Gives null at the end. Each `before` is a row of the version to be changed, and they come in order.
using NextChange = std::function<const RowChange*()>;

/// Changes whose rows are known by their values, not their positions.
struct ValueEdits {
  NextChange next;
  /// Every row has one of these keys.
  const KeySelection& keys;
  bool only_inserts = false;
  /// For each of the codec's `fields()`, whether an update changes it or an insert needs it.
  std::vector<bool> written;
  /// The files that inserted rows once stood in.
  const std::vector<DataFile>& origins;
};

/// Generated columns that are NULL are computed afresh. The caller commits.
EditCounts EditByValue(Transaction& transaction, const RowCodec& codec, const ValueEdits& edits);

// Its steps, for work that is spread over several processes.

/// Each row that may have one of the keys, followed by its place. The files are numbered from `first_file`.
/// `keys` must outlive the producer.
SortedEntries::Producer RowPlaces(const TableHandle& table, const VersionRows& rows, std::int64_t first_file,
                                  const RowCodec& codec, const KeySelection& keys);
/// The columns in which `RowEdit::Apply` takes the changes. They end with kActionField, kFileField and
/// kRowField.
Type ColumnsOfChanges(const TableDefinition& definition, const RowCodec& codec,
                      const std::vector<bool>& written);
/// The changes in those columns, each with its place from among the sorted `RowPlaces`.
Stream LocateChanges(const RowCodec& codec, const Type& columns, NextChange next,
                     const SortedEntries& places);
/// Reads those into a relation, and computes the generated columns that they leave NULL.
std::string StoreChanges(const Stream& changes, const TableDefinition& definition, const Queries& queries);

}  // namespace upriver
