#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "log/commit_log.h"
#include "table/archive_manifest.h"

namespace upriver {

struct KnownArchive {
  std::string root;
  Ledger ledger;
  /// Past this version the table's log may have gone another way, so the archive's cannot stand in for it.
  Version trusted_to = INT64_MAX;

  /// Where the archive has these log files of a version that it holds, as the table had them.
  std::string OriginalCommit(Version version) const;
  std::string OriginalCheckpoint(Version version) const;
};

/// Whether a commit that differs from its archived form was cut short or garbled, rather than being another.
bool IsDamagedCopy(const std::string& commit, const std::string& archived);

struct ArchivedCopy {
  std::string archive;
  std::int64_t manifests = 0;  ///< How many that archive had.
  std::string path;
  std::int64_t size_bytes = 0;

  std::string location() const { return JoinLocation(archive, path); }
};

/// A table's way to its archives. Nothing asks it until something is missing from the table, so a whole table
/// pays no request for it. Thread-safe, and the same for every caller.
class ArchiveLink {
 public:
  using Archives = std::shared_ptr<const std::vector<KnownArchive>>;

  /// `named`, unless empty, is an archive or a folder of archives that the user has named.
  ArchiveLink(StorePtr store, CommitLogPtr in_place, std::string named);

  /// The table's log without its archives.
  const CommitLogPtr& in_place() const { return in_place_; }

  /// Reads anew which archives the table has, and what they hold. One that cannot be read, or is another
  /// table's, is left out; `WarnOfFailures` says why.
  Archives Find() const;
  /// What the last `Find` gave, or null.
  Archives LastFound() const;
  void WarnOfFailures(const Context& context) const;
  /// Whether a `Find` has ever given an archive. Until then, whatever the table has read was in its place.
  bool has_found_any() const { return has_found_any_; }
  bool has_named_archive() const { return !named_.empty(); }

  /// For each of the table's locations, an archive's copy of that file.
  std::vector<std::optional<ArchivedCopy>> FindCopies(const Context& context,
                                                      const std::vector<std::string>& locations) const;
  /// The same for one, without a new `Find` where the last will do.
  std::optional<ArchivedCopy> FindCopy(const std::string& location) const;

  /// Tells each caller once that what it reads comes from an archive.
  void NoteUse(const Context& context) const;

  /// Whether the last listing of the table's log showed it to be an archive itself.
  bool is_archive() const { return is_archive_; }
  void set_is_archive(bool value) const { is_archive_ = value; }

 private:
  std::vector<std::string> Candidates(std::vector<std::string>& failures) const;
  bool Recognise(KnownArchive& archive) const;

  StorePtr store_;
  CommitLogPtr in_place_;
  std::string root_;
  std::string named_;
  mutable std::atomic<bool> has_found_any_ = false;
  mutable std::atomic<bool> is_archive_ = false;

  mutable std::mutex mutex_;
  mutable Archives last_found_;
  mutable std::vector<std::string> failures_;
  mutable std::vector<std::weak_ptr<const Context>> told_;
};

/// The side file in which a table records its archives.
std::string ArchiveRecordLocation(const std::string& root);
/// The locations in that file, newest first.
std::vector<std::string> RecordedArchives(Store& store, const std::string& root);
void RecordArchive(Store& store, const std::string& root, const std::string& archive);

}  // namespace upriver
