#pragma once

#include "base/stream.h"
#include "base/time.h"
#include "protocol/table_definition.h"

namespace upriver {

/// Any Arrow rows under the table's column names and in its types, ready for `AppendRows`. It refuses a value
/// rather than change it. `zone` is that of timestamps without one.
Stream FitToTable(const Stream& given, const TableDefinition& table, const Zone& zone);

}  // namespace upriver
