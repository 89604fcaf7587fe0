#pragma once

#include <string>
#include <vector>

#include "compare/alignment.h"

namespace upriver {

/// The part of a schema to compare: `chosen` and the key, or all if none is chosen, less `ignored`. A name
/// with dots is a field of a struct, unless a column has that very name.
Type ChooseColumns(const Type& schema, const std::vector<std::string>& chosen,
                   const std::vector<std::string>& ignored, const std::vector<std::string>& key);

/// The alignment for just `columns`, which `ChooseColumns` chose from its target.
Alignment Narrowed(Alignment alignment, const Type& columns);

}  // namespace upriver
