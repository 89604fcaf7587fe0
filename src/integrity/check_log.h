#pragma once

#include <optional>
#include <string>
#include <vector>

#include "retention/survey.h"
#include "table/problem.h"

namespace upriver {

/// Adds the gaps in the log, and the commits that do not parse.
void CheckContinuity(const TableHandle& table, const LogListing& listing, const LogSurvey& survey,
                     std::vector<Problem>& problems);
/// What is wrong with `_last_checkpoint`. A table need not have one.
std::optional<Problem> CheckPointer(const TableHandle& table);
/// Reads a checkpoint, and holds it against another way to rebuild its version, if there is one. All the
/// problems have the same flaw.
std::vector<Problem> CheckCheckpoint(const TableHandle& table, const Checkpoint& checkpoint,
                                     const std::optional<LogSegment>& replay, bool deep);

/// Gaps, damaged commits and a false `_last_checkpoint`; and the checkpoints against the commits: all of
/// them, or `only` the one that this version starts from. With `deep`, every page of those is read.
std::vector<Problem> VerifyLog(const TableHandle& table, const LogListing& listing, const LogSurvey& survey,
                               std::optional<Version> only, bool deep);

}  // namespace upriver
