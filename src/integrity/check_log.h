#pragma once

#include <optional>
#include <string>
#include <vector>

#include "retention/survey.h"
#include "table/problem.h"

namespace upriver {

/// Gaps, damaged commits and a false `_last_checkpoint`; and the checkpoints against the commits: all of
/// them, or `only` the one that this version starts from. With `deep`, every page of those is read.
std::vector<Problem> VerifyLog(const TableHandle& table, const LogListing& listing, const LogSurvey& survey,
                               std::optional<Version> only, bool deep);

}  // namespace upriver
