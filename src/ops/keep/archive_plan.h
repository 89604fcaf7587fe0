#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "distributed/cluster.h"
#include "ops/keep/archive_editor.h"
#include "table/tags.h"
#include "upriver/keep_options.h"

namespace upriver {

struct FileToArchive {
  std::string location;
  std::string path;  ///< In the archive.
  /// Only the change feed needs it, so the version is archived even if it is gone.
  bool is_optional = false;
  std::optional<Version> feed_of = {};  ///< Set for a change file.
};

/// The data file and the deletion vector of an action.
std::vector<FileToArchive> FilesToArchive(const TableHandle& table, DataFile file);

struct VersionToArchive {
  Time time;
  std::vector<FileToArchive> files;  ///< Those that no earlier version brings.
};

/// What a run adds to an archive.
struct ArchivePlan {
  std::string table_id;
  LogListing listing;  ///< The table's, from where the new versions are rebuilt.
  std::map<Version, VersionToArchive> versions;
  /// The versions at which the table's checkpoint is not what its commits add up to. Readers go by the
  /// checkpoint, so the archive needs one there too.
  std::set<Version> disputed_checkpoints;
  std::set<Version> damaged_commits;  ///< A checkpoint may still give such a version.
  /// Unset for a run that takes one version.
  std::optional<Version> covered_to;
  std::vector<VersionRange> gaps;  ///< The versions that the table has lost since the last run.
  /// Whether a version whose predecessor is not archived gets the files that it removed, for its feed.
  bool takes_removed_files = false;
  std::vector<Tag> tags;
  std::set<std::string> unreadable_tags;  ///< The archive keeps what it has under these names.
};

/// Writes nothing. Throws if the table is not the one that was archived. With nothing new, it reads one
/// commit and the tags.
ArchivePlan PlanArchive(const TableHandle& table, const std::string& destination, const Ledger& ledger,
                        const ArchiveOptions& options);

struct CopiedCounts {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};

// These two give false if another run got in first. What they did until then stands.

/// Makes a manifest for every thousand versions or so, and none if nothing is new. The cluster, unless it is
/// null, copies the data files.
bool Apply(const TableHandle& table, const ArchivePlan& plan, ArchiveEditor& editor, Cluster* cluster,
           CopiedCounts& copied);
/// Lets go of the untagged versions, other than `spared`, that a later one had replaced by `cutoff`.
bool ReleaseOldVersions(const TableHandle& table, ArchiveEditor& editor, Time cutoff,
                        std::optional<Version> spared);

/// If the archive lacks a file of this version, copies again from the table every file that the archive has
/// lost or holds in another size. Throws kCorrupt, after the others, if the table lacks one of them too.
void RecopyLostFiles(const TableHandle& table, ArchiveEditor& editor, Version version, CopiedCounts& copied);

}  // namespace upriver
