#pragma once

#include <string_view>
#include <vector>

#include "log/file_list.h"
#include "retention/survey.h"

// Files that exist, but that a lifecycle rule has moved to an archive tier. Reading one fails by itself.
// These are for what only names a file: a commit that adds it, or an answer that calls its version readable.
// They come after the check that the files exist.

namespace upriver {

/// Says of a file why it cannot be read.
constexpr const char* kOfflineText = "in an archive tier, such as Glacier";

/// Throws kVersionUnavailable if one of the files or their deletion vectors is offline, and warns if one is
/// readable only for a while. `action` completes "cannot ...".
void RequireOnline(const TableHandle& table, const std::vector<DataFile>& files, std::string_view action);
void RequireOnline(const TableHandle& table, const FileList& files, std::string_view action);

/// Those of the versions that need no offline file.
std::vector<VersionRange> OnlineRanges(const TableHandle& table, const LogSurvey& survey,
                                       const std::vector<VersionRange>& versions);

}  // namespace upriver
