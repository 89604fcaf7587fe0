#pragma once

#include "base/stream.h"
#include "protocol/table_definition.h"

namespace upriver {

/// Enforces NOT NULL and string lengths, at any depth, on the table's columns that the batch has. Gives the
/// batch with its CHAR columns padded. Throws kConstraint.
Batch EnforceValueRules(const TableDefinition& table, Batch batch);

}  // namespace upriver
