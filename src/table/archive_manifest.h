#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "log/log_segment.h"
#include "storage/store.h"

// An archive changes only by its manifests, which are numbered from 1. Each holds the SHA-256 of the one
// before, so the SHA-256 of the newest, the digest, stands for every byte that was ever archived.
//
// A run copies data files, then writes all its log files and tags into one pack, and then creates the next
// manifest if that number is still free. That is the moment at which it happens. Afterwards anybody can
// finish it, by unpacking the files and deleting those that it lets go. The pack is deleted last.

namespace upriver {

struct ArchivedFile {
  std::string path;
  std::int64_t size_bytes = 0;
  std::string sha256;
  std::optional<Version> feed_of = {};  ///< Set for a change file.
};

struct ArchivedVersion {
  Time time;                  ///< As the table's timeline gave it.
  std::string commit_sha256;  ///< Of the table's commit. Empty if it had only a checkpoint of the version.
  bool has_checkpoint = false;
  bool commit_is_rewritten = false;
  bool checkpoint_is_rewritten = false;

  bool operator==(const ArchivedVersion&) const = default;
};

struct ArchivedTag {
  Version version = 0;
  Time created;

  bool operator==(const ArchivedTag&) const = default;
};

/// What an archive holds, but for its files. A manifest has the same for what it changes.
struct Ledger {
  std::int64_t number = 0;  ///< Of the last manifest that it sums up.
  std::string source;       ///< Where the table was.
  std::string table_id;
  /// Every version up to this one was archived, or could not be read, or was not wanted.
  Version covered_to = -1;
  std::map<Version, ArchivedVersion> versions;
  std::map<std::string, ArchivedTag> tags;  ///< All of them, in a manifest too.
  std::string digest;                       ///< In a manifest, the digest before it.

  std::vector<VersionRange> ranges() const;
  bool operator==(const Ledger&) const = default;
};

struct Manifest {
  Ledger changes;
  Time created;
  std::vector<ArchivedFile> data_files;
  std::string pack;                        ///< Its name in `kPackFolder`.
  std::vector<ArchivedFile> packed_files;  ///< In the order in which they are packed and appear.
  std::vector<VersionRange> gaps;          ///< The versions that the table lost before they were archived.
  std::vector<Version> released;           ///< The versions that it lets go.
  std::vector<std::string> deleted;        ///< Paths, in the order in which they go.
  std::string sha256;                      ///< Of its text, which does not hold this.
};

std::string ManifestJson(const Manifest& manifest);
std::string LedgerJson(const Ledger& ledger);
/// These throw kCorrupt naming `location`, and kUnsupported for a later format.
Manifest ParseManifest(const std::string& text, const std::string& location);
Ledger ParseLedger(const std::string& text, const std::string& location);

void Advance(Ledger& ledger, const Manifest& manifest);

struct ArchiveState {
  Ledger ledger;  ///< Of the finished manifests.
  std::optional<Manifest> unfinished;
};

/// From the ledger file, which only saves reading the manifests before it. Its number is 0 for no archive.
ArchiveState ReadArchive(Store& store, const std::string& root);
/// Throws kCorrupt if it is absent.
Manifest ReadManifest(Store& store, const std::string& root, std::int64_t number);

/// The files of an archive, from all its manifests.
struct ArchiveInventory {
  std::map<std::string, ArchivedFile> held;
  std::map<std::string, ArchivedFile> deleted;

  void Advance(const Manifest& manifest);
};
ArchiveInventory ReadInventory(const Context& context, Store& store, const std::string& root,
                               std::int64_t last_number);

/// The archives of a set of tables, which lie in one folder. Its digest is the SHA-256 of its text.
struct ArchiveSet {
  struct Member {
    std::string source;
    std::string digest;
  };
  std::map<std::string, Member> members;  ///< By their paths in the folder.
};

std::string ArchiveSetJson(const ArchiveSet& set);
/// `name` is a digest, or "latest".
std::string ArchiveSetLocation(const std::string& folder, const std::string& name = "latest");
/// Throws kCorrupt if the file that is named by a digest has another.
std::optional<ArchiveSet> ReadArchiveSet(Store& store, const std::string& folder,
                                         const std::string& name = "latest");

}  // namespace upriver
