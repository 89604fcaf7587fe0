#pragma once

#include <vector>

#include "retention/survey.h"
#include "table/problem.h"

namespace upriver {

/// Adds the tags that are damaged, or whose version can no longer be read.
void CheckTags(const TableHandle& table, const LogSurvey& survey, std::vector<Problem>& problems);

}  // namespace upriver
