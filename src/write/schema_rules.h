#pragma once

#include "protocol/table_definition.h"

namespace upriver {

/// Throws unless every engine can use a table of this schema, partitioning and properties.
void RequireValidSchema(const Type& schema, const Metadata& metadata);

}  // namespace upriver
