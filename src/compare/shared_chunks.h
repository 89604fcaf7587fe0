#pragma once

#include "compare/row_diff.h"

namespace upriver {

/// The comparison's rows, narrowed by the column chunks that a rewrite copied. Where a row group on each side
/// has mostly the same bytes, it compares just the other columns, row against row, and drops the rows that
/// are equal. It leaves alone what cannot match `filter`, which is on the comparison's columns.
RowCandidates WithoutCopiedRows(const TableHandle& table, const Comparison& comparison,
                                const Predicate& filter = {});

}  // namespace upriver
