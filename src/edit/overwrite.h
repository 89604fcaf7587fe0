#pragma once

#include <vector>

#include "write/append.h"

// What `write`, INSERT, REPLACE TABLE and TRUNCATE share.

namespace upriver {

/// Removes whole files, and gives `numRemovedFiles` and `numRemovedBytes`.
Metrics RemoveFiles(Transaction& transaction, std::vector<DataFile> files);

Operation WriteOperation(const TableDefinition& table, bool overwrite, const Appended& appended,
                         const Metrics& removed);

}  // namespace upriver
