#pragma once

#include "render/page_json.h"
#include "table/timeline.h"

namespace upriver::server {

/// What each of these versions did to rows, who made it and when, as one list for each of those. It reads
/// only the log.
PageJson ActivityJson(const TableHandle& table, Timeline& timeline, VersionRange versions);

}  // namespace upriver::server
