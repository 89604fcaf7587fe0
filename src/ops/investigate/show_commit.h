#pragma once

#include "compare/row_diff.h"
#include "table/table_handle.h"

namespace upriver {

/// One row: that of the history with its statistics, whose counts of rows are exact here, and then
/// `column_changes` and `first_rows`. Those two are NULL, with a warning, if the commit's rows cannot be
/// read.
Stream ShowCommit(const TableHandle& table, const Ref& ref, const ShowOptions& options);

/// The rows in which a version differs from the one before it, if there is one.
Comparison ComparisonOfCommit(const TableHandle& table, const LogListing& listing, const TableState& state);

}  // namespace upriver
