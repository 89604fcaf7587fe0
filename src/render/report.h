#pragma once

#include <string>

#include "ops/investigate/audit.h"

namespace upriver {

/// One HTML page that needs nothing else: the table's timeline, its commits, and the diff of a range.
std::string ReportPage(const Audit& audit);

}  // namespace upriver
