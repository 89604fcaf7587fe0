#pragma once

#include <string>

#include "edit/statements.h"

namespace upriver {

/// A predicate that every target row which the ON condition can match meets: what the condition says of the
/// target alone, and the range of each source key that it equates with a target column. `source` is a
/// relation with the columns `source_type`.
Predicate MatchableRows(const Target& target, const MergeSpec& spec, const std::string& source,
                        const Type& source_type);

}  // namespace upriver
