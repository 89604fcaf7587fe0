#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "table/shared_table.h"

namespace upriver {

/// The table's own log, continued in its archives as far as `reach` says. If the
/// table is an archive itself, its commits have the times that they had in the original.
CommitLogPtr MakeArchivedLog(const StorePtr& store, const std::string& root, std::int64_t cache_bytes,
                             std::shared_ptr<const ArchiveLink> link, Reach reach);

/// Whether any of the segment's files is an archive's.
bool UsesArchive(const LogSegment& segment);

}  // namespace upriver
