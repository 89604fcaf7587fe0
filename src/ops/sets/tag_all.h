#pragma once

#include <string>

#include "ops/sets/table_group.h"

namespace upriver {

/// Tags every table or none. A table that already has the tag on the same version is no obstacle, so a run
/// that died can be repeated.
Stream AddTagToAll(const TableGroup& tables, const std::string& name, const Ref& at);
/// Throws kNotFound if no table has it.
Stream DropTagFromAll(const TableGroup& tables, const std::string& name);

}  // namespace upriver
