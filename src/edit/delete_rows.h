#pragma once

#include <optional>

#include "edit/row_edit.h"
#include "edit/statements.h"

namespace upriver {

/// Removes the rows that match, or all of them, for DELETE and for an overwrite of part of a table.
EditCounts DeleteRows(Transaction& transaction, const Target& target, const std::optional<Expression>& where);

/// A `RowEdit` of the rows that may match.
RowEdit EditWhere(Transaction& transaction, const Target& target, const std::optional<Expression>& where);

}  // namespace upriver
