#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "table/archive_manifest.h"
#include "table/problem.h"
#include "table/table_handle.h"

namespace upriver {

/// The locations of the data files to hash, or nothing for all. The log and the tags are always hashed.
using FilesToHash = std::optional<std::set<std::string>>;

/// Whether the folder has an archive's marker or any manifest. `listing` is its log's.
bool IsArchive(const TableHandle& table, const LogListing& listing);

/// Holds an archive's manifests against each other and against `digest`, unless that is empty, and its files
/// against the manifests. The digest may be that of a set which the archive belongs to.
std::vector<Problem> CheckArchive(const TableHandle& archive, const LogListing& listing,
                                  const std::string& digest, const FilesToHash& files);

/// Holds a table's commits, and its files at these locations, against the hashes in its archives.
std::vector<Problem> CheckAgainstArchives(const TableHandle& table, const LogListing& listing,
                                          const std::vector<std::string>& locations);

/// The commits after the table's latest version that its archives hold. Nothing in the table itself shows
/// that its log has lost its end.
std::vector<Problem> FindLostLastCommits(const TableHandle& table, Version latest);

}  // namespace upriver
