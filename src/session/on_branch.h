#pragma once

#include "table/table_handle.h"

namespace upriver {

/// What a table means to a caller whose options name a branch: its branch of that name. If it has none, the
/// table itself, with a note, and through a store that refuses every write.
TableHandle OnBranch(const TableHandle& table);

/// Throws if the handle is of that second kind.
void RequireOnBranch(const TableHandle& table);

}  // namespace upriver
