#pragma once

#include <optional>
#include <string>

#include "table/table_handle.h"

namespace upriver {

/// What a dry run must say if the real one would be refused for this protocol.
std::optional<std::string> DryRunCaveat(const TableHandle& table, const Protocol& protocol);

/// `RequireWritable`, except that a dry run or a rehearsal, which can do no harm, goes on with a warning.
void RequireChangeable(const TableHandle& table, const Protocol& protocol, bool dry_run = false);

}  // namespace upriver
