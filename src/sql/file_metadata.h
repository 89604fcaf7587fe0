#pragma once

#include "scan/source.h"
#include "table/table_handle.h"

namespace upriver {

/// The rows of one version, with a further column for each field of Spark's `_metadata`.
struct RowsWithFileMetadata {
  SourcePtr source;
  /// The source's columns, with those fields in Spark's order, and each marked by `kFileMetadataKey`.
  Type columns;
};

RowsWithFileMetadata ScanWithFileMetadata(const TableHandle& table, const StatePtr& state);

}  // namespace upriver
