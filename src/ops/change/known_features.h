#pragma once

#include "table/table_handle.h"

namespace upriver {

/// The definition from which a clone of `table` starts. A feature that binds only writers does not change
/// what the files mean, so one that upriver does not know is left behind, with a warning. So is all that may
/// belong to it: Delta properties and members of the log that upriver does not know. Throws if a column may
/// be bound by it, or if the writer version itself is unknown.
DefinitionPtr WithoutUnknownFeatures(const TableHandle& table, const DefinitionPtr& definition);

}  // namespace upriver
