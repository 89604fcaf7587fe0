#pragma once

#include "ops/investigate/audit.h"
#include "render/html.h"

namespace upriver {

/// An SVG picture of the audit's commits: rows and bytes added and removed, with restores, tags, unreadable
/// versions and the chosen range marked. Each commit links to `#v<version>`.
Html TimelineChart(const Audit& audit);

}  // namespace upriver
