#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "log/commit_log.h"
#include "log/file_list.h"

// Beside each commit, a writer may leave `_delta_log/VERSION.crc`, which sums up the table as of that
// version. Spark takes it on trust. We never read a table from it, and only hold the log against it.

namespace upriver {

/// Sums over the live files of a version.
struct FileTotals {
  std::int64_t files = 0;
  std::int64_t size_bytes = 0;
  std::int64_t deletion_vectors = 0;
  std::int64_t deleted_rows = 0;

  static FileTotals Of(const DataFile& file);
  static FileTotals Of(const FileList& list);
  FileTotals& operator+=(const FileTotals& other);
  FileTotals& operator-=(const FileTotals& other);
};

/// What is optional here, some writers leave out.
struct VersionChecksum {
  std::optional<std::string> txn_id;  ///< As in the commitInfo of the commit that it describes.
  FileTotals totals;
  bool counts_deletion_vectors = false;  ///< Whether the last two of the totals are known.
  std::optional<Time> in_commit_timestamp;
  std::optional<Protocol> protocol;
  std::optional<Metadata> metadata;
  std::optional<std::map<std::string, AppTransaction>> transactions;
  std::optional<Properties> domains;

  /// Takes in a commit's transactions and domains, where those before it are known.
  void FollowRecords(const Actions& commit);
  /// How totals from the log differ from these, as a clause about the version. Nothing if they agree.
  std::optional<std::string> Contradiction(const FileTotals& logged) const;
};

std::string ChecksumLocation(const CommitLog& log, Version version);
/// Nothing if the version has no checksum file. Throws kCorrupt if the file is damaged.
std::optional<VersionChecksum> ReadChecksum(const CommitLog& log, Version version);
/// The same, for callers that can do without: a damaged file is as good as none, as it is to Spark.
std::optional<VersionChecksum> ReadSoundChecksum(const CommitLog& log, Version version);
/// The checksum must have its protocol and metadata.
std::string ChecksumJson(const VersionChecksum& checksum);

/// A warning, if the version has a checksum file which says that these are not exactly its files.
std::optional<std::string> FindContradiction(const CommitLog& log, Version version, const FileList& files);

}  // namespace upriver
