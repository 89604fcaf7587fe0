#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "retention/survey.h"

// The rules of retention, shared by what deletes and by what foretells it.

namespace upriver {

constexpr Time kForever = Time::max();

/// `kFileRetention` or `kLogRetention`. Throws kDenied if the table's value does not parse.
Duration RequireRetention(const TableState& latest, const std::string& key);

/// For each file that the log names, the last moment at which the table used it: file retention counts from
/// there. It is `kForever` for the files of the latest version and of the `pinned` ones, which are in order.
std::unordered_map<std::string, Time> LastUses(const TableHandle& table, const TableState& latest,
                                               const LogSurvey& survey, const std::vector<Version>& pinned);

/// A commit made at `time` has expired from this moment on: a UTC midnight, as in Spark. No commit expires
/// within `kAnnouncementLife`, which keeps each VACUUM START, and the version that a running writer is after.
Time CommitExpiry(Time time, Duration log_retention);

/// Whether log cleanup may make this checkpoint the start of the log, once its commit has expired.
bool MayStartLogAt(Version checkpoint, const TableState& latest, const std::vector<Version>& pinned);

}  // namespace upriver
