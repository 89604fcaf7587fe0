#pragma once

#include "log/table_state.h"

namespace upriver {

/// Writes a checkpoint of this version, classic or V2 as the table asks, and points `_last_checkpoint` at it
/// unless that names a later one. `classic_name` forces the name that readers without V2 support look for.
void WriteCheckpoint(const TableState& state, bool classic_name = false);

}  // namespace upriver
