#pragma once

#include <string>
#include <vector>

#include "storage/store.h"

namespace upriver {

/// The file in `_delta_log` by which a listing shows that the table is an archive.
inline const std::string kArchiveMarker = "_upriver_archive";

struct LogFile {
  Version version = 0;
  Version last_version = 0;  ///< Differs from `version` only for a compaction.
  ObjectInfo object;         ///< Its name is relative to `_delta_log`.
};

/// A checkpoint with all of its parts.
struct Checkpoint {
  Version version = 0;
  std::vector<ObjectInfo> parts;
};

/// What `_delta_log` held at one moment, each kind in order of version.
struct LogListing {
  /// Sorts the files of the folder, given in order of name, into their kinds. Other names are ignored.
  static LogListing Of(std::vector<ObjectInfo> objects);

  std::vector<LogFile> commits;
  std::vector<Checkpoint> checkpoints;
  std::vector<LogFile> compactions;
  /// Checksum files, and the parts of incomplete checkpoints.
  std::vector<LogFile> others;
  bool is_archive = false;
  /// The latest version, if a catalog has said so. Unless the log is damaged, its commit is listed too.
  Version ratified = -1;

  bool empty() const { return commits.empty() && checkpoints.empty() && compactions.empty(); }
  /// Not for an empty listing.
  Version latest() const;
  const LogFile* FindCommit(Version version) const;
};

/// The twenty digits that start the name of each of a version's files.
std::string VersionPrefix(Version version);

}  // namespace upriver
