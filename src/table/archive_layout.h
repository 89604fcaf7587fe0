#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/actions.h"

// Where an archive keeps what. A "path" here is relative to the archive, and not escaped.
//
// A file has the same path in the archive as in the table, so most commits are copied byte for byte. A file
// that the log names by an absolute path, as a shallow clone's does, gets a path under `external/`. The log
// files that name one are rewritten, and their originals are kept too, because the table's later commits go
// on using the original names.

namespace upriver {

inline const std::string kManifestFolder = "_upriver/archive/manifests";
inline const std::string kPackFolder = "_upriver/archive/pending";
inline const std::string kLedgerPath = "_upriver/archive/ledger.json";

std::string ManifestPath(std::int64_t number);
std::string CommitName(Version version);
std::string ClassicCheckpointName(Version version);
/// For the name of a file in `_delta_log`.
std::string ArchivedLogPath(std::string_view name);
std::string OriginalLogPath(std::string_view name);
/// Whether the path is that of a log file, an original or a tag, rather than of data.
bool IsLogOrTagPath(std::string_view path);
bool IsTagPath(std::string_view path);
/// Whether the path cannot lead out of the folder that it is relative to.
bool StaysInside(std::string_view path);

/// Makes an action of the table at `root` name the archive's copies. Says whether that changed it.
bool PointAtArchive(std::string_view root, DataFile& file);
/// The paths at which an archive of the table at `root` may have the file from `location`, likeliest first.
std::vector<std::string> ArchivePathsOf(std::string_view root, const std::string& location);

}  // namespace upriver
