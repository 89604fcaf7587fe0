#pragma once

#include "engine/queries.h"
#include "table/table_handle.h"

namespace upriver {

/// Appends a commit that undoes one commit and keeps the later ones. Gives one row of counts. Throws
/// kConflict, listing them, if rows were changed again and the options do not say what to do about it.
Stream Revert(const TableHandle& table, const Ref& commit, const RevertOptions& options);

}  // namespace upriver
