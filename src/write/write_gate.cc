#include "write/write_gate.h"

#include "base/text.h"
#include "protocol/features.h"

namespace upriver {

std::optional<std::string> DryRunCaveat(const TableHandle& table, const Protocol& protocol) {
  try {
    RequireWritable(protocol, table.root());
  } catch (const Error& error) {
    return Format("only a dry run is possible: {}", error.what());
  }
  return std::nullopt;
}

void RequireChangeable(const TableHandle& table, const Protocol& protocol, bool dry_run) {
  if (!dry_run && !table.is_rehearsal()) return RequireWritable(protocol, table.root());
  if (const auto caveat = DryRunCaveat(table, protocol)) table.context().Warn(*caveat);
}

}  // namespace upriver
