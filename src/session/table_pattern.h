#pragma once

#include <string>

#include "ops/sets/table_group.h"
#include "session/table_session.h"

namespace upriver {

/// The tables that an argument means. In a path or a name, `*` stands for any characters within one part; a
/// table whose folder really has such a name wins. Throws kNotFound if a pattern matches no table.
TableGroup OpenTables(const TableSession& session, const std::string& argument);

}  // namespace upriver
