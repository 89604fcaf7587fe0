#include "integrity/check_archive.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "retention/bring_back.h"
#include "table/archive_layout.h"
#include "table/archive_link.h"
#include "table/sha256.h"

namespace upriver {
namespace {

constexpr const char* kChangedSinceArchived =
    "it has changed since it was archived: its SHA-256 is not the manifest's";

/// The number of the last manifest, or 0.
std::int64_t CountManifests(const TableHandle& archive) {
  std::int64_t last = 0;
  for (const ObjectInfo& file :
       archive.store().List(JoinLocation(archive.root(), kManifestFolder), {.names_only = true}))
    last = std::max(last, ParseInt(file.name.substr(0, file.name.find('.'))).value_or(0));
  return last;
}

class ArchiveChecker {
 public:
  ArchiveChecker(const TableHandle& archive, std::string digest)
      : archive_(archive), digest_(std::move(digest)) {}

  std::vector<Problem> Check(const LogListing& listing, const FilesToHash& files) {
    if (!digest_.empty()) LookUpInSet();
    const auto ledger_text = archive_.store().Get(Locate(kLedgerPath));
    const bool is_whole = FollowChain(ledger_text);
    if (!digest_.empty() && !has_met_digest_) {
      Report(Locate(kManifestFolder),
             "no manifest has the given digest, so one was rewritten or removed, or the digest is another "
             "archive's");
    }
    if (!listing.is_archive) Report(archive_.log().Locate(kArchiveMarker), "it is missing", Flaw::kMissing);
    CheckHeldFiles(files);
    if (is_whole) CheckNothingWasAdded(listing);
    if (!since_digest_.versions.empty()) {
      archive_.context().Warn(
          Format("runs after the digest have let versions {} go; only a later digest proves "
                 "the checkpoints that took their place",
                 FormatRanges(since_digest_.ranges())));
    }
    return std::move(problems_);
  }

 private:
  std::string Locate(std::string_view path) const { return JoinLocation(archive_.root(), path); }
  void Report(std::string location, std::string text, Flaw flaw = Flaw::kWrong) {
    problems_.push_back({"archive", std::nullopt, std::move(location), std::move(text), flaw});
  }

  /// If the digest is a set's, takes this archive's own from it. The set's first archive that is still there
  /// answers for those that are not.
  void LookUpInSet() {
    constexpr int kDeepest = 3;
    std::string folder(ParentOf(archive_.root()));
    for (int depth = 0; depth < kDeepest && !folder.empty() && !folder.ends_with(":/"); ++depth) {
      std::optional<ArchiveSet> set;
      try {
        set = ReadArchiveSet(archive_.store(), folder, digest_);
      } catch (const Error& error) {
        if (IsUnreadable(error)) return Report(ArchiveSetLocation(folder, digest_), error.what());
        if (error.code() != ErrorCode::kDenied) throw;
      }
      if (set) return TakeDigestFrom(*set, folder);
      folder = std::string(ParentOf(folder));
    }
  }

  void TakeDigestFrom(const ArchiveSet& set, const std::string& folder) {
    const auto own = set.members.find(archive_.root().substr(JoinLocation(folder, "").size()));
    if (own == set.members.end()) {
      digest_.clear();
      return archive_.context().Warn(
          Format("{} joined its set after that digest, which proves nothing of it", archive_.root()));
    }
    digest_ = own->second.digest;
    const auto exists = [&](const auto& member) {
      return archive_.Sibling(JoinLocation(folder, member.first)).Afresh(Reach::kInPlace).log().Exists();
    };
    if (std::ranges::find_if(set.members, exists) != own) return;
    for (const auto& member : set.members) {
      if (!exists(member))
        Report(JoinLocation(folder, member.first), "this archive of the set is missing", Flaw::kMissing);
    }
  }

  /// False if a manifest cannot be read, so that the inventory lacks files.
  bool FollowChain(const std::optional<std::string>& ledger_text) {
    std::optional<Ledger> stored;
    try {
      if (ledger_text) stored = ParseLedger(*ledger_text, Locate(kLedgerPath));
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      Report(Locate(kLedgerPath), error.what(), FlawOf(error));
    }
    const std::int64_t listed = CountManifests(archive_);
    const std::int64_t last = std::max(listed, std::min(stored ? stored->number : 0, listed + 1));
    ProgressMeter progress(archive_.context(), "reading manifests", last);
    for (std::int64_t number = 1; number <= last; ++number) {
      try {
        Visit(ReadManifest(archive_.store(), archive_.root(), number), number, number == last);
      } catch (const Error& error) {
        if (!IsUnreadable(error)) throw;
        Report(Locate(ManifestPath(number)), error.what(), FlawOf(error));
        return false;
      }
      if (stored && stored->number == number && *stored != ledger_)
        Report(Locate(kLedgerPath), "it does not say what the manifests add up to");
      progress.Advance();
    }
    for (const auto& [version, entry] : ledger_.versions) {
      const std::string path =
          ArchivedLogPath(entry.commit_sha256.empty() ? ClassicCheckpointName(version) : CommitName(version));
      if (!inventory_.held.contains(path))
        Report(Locate(path), "a manifest has deleted it, but not its version");
    }
    return true;
  }

  void Visit(const Manifest& manifest, std::int64_t number, bool is_last) {
    const std::string location = Locate(ManifestPath(number));
    if (manifest.changes.digest != ledger_.digest || manifest.changes.number != number)
      Report(location, "it does not follow the manifest before it, so one of the two was rewritten");
    CheckNothingIsRedefined(manifest, location);
    if (has_met_digest_) {
      for (const Version version : manifest.released) {
        if (covered_by_digest_.contains(version)) since_digest_.versions[version];
      }
    }
    // A digest is given out only once its manifest is finished.
    if (is_last && manifest.sha256 != digest_ &&
        archive_.store().Stat(JoinLocation(Locate(kPackFolder), manifest.pack))) {
      archive_.context().Warn("the last run is still at work, or was stopped; `upriver archive` finishes it");
      for (const ArchivedFile& file : manifest.packed_files) {
        if (IsTagPath(file.path) || !inventory_.held.contains(file.path)) unsettled_.insert(file.path);
      }
      unsettled_.insert(manifest.deleted.begin(), manifest.deleted.end());
    }
    Advance(ledger_, manifest);
    inventory_.Advance(manifest);
    if (manifest.sha256 != digest_) return;
    has_met_digest_ = true;
    covered_by_digest_ = ledger_.versions;
  }

  /// Whoever changes a file could otherwise add a manifest that vouches for the change.
  void CheckNothingIsRedefined(const Manifest& manifest, const std::string& location) {
    for (const auto* files : {&manifest.data_files, &manifest.packed_files}) {
      for (const ArchivedFile& file : *files) {
        // A checkpoint that was deleted is encoded anew if it is needed again.
        const bool may_be_new = file.path.ends_with(".checkpoint.parquet") && IsLogOrTagPath(file.path);
        const auto& known =
            inventory_.held.contains(file.path) || may_be_new ? inventory_.held : inventory_.deleted;
        const auto earlier = known.find(file.path);
        if (earlier != known.end() && earlier->second.sha256 != file.sha256 && !IsTagPath(file.path))
          Report(Locate(file.path), Format("{} gives it another hash than an earlier manifest", location));
      }
    }
    for (const auto& [version, entry] : manifest.changes.versions) {
      const auto earlier = ledger_.versions.find(version);
      if (earlier == ledger_.versions.end()) continue;
      const bool loses_predecessor = std::ranges::binary_search(manifest.released, version - 1);
      if (earlier->second.time != entry.time || earlier->second.commit_sha256 != entry.commit_sha256 ||
          !loses_predecessor)
        Report(location, Format("it changes version {}, which was archived before", version));
    }
    for (const ArchivedFile& file : manifest.packed_files) {
      const std::string name = file.path.substr(file.path.rfind('/') + 1);
      const auto version = ParseInt(name.substr(0, name.find('.')));
      if (!IsTagPath(file.path) && (!version || !manifest.changes.versions.contains(*version)))
        Report(Locate(file.path), Format("{} adds it to a version that it does not archive", location));
    }
    if (!has_met_digest_) return;
    for (const auto& [name, tag] : ledger_.tags) {
      const auto now = manifest.changes.tags.find(name);
      if (now != manifest.changes.tags.end() && now->second.version == tag.version) continue;
      archive_.context().Warn(Format("a run after the digest has dropped or moved the tag '{}' of version {}",
                                     name, tag.version));
    }
  }

  void CheckHeldFiles(const FilesToHash& to_hash) {
    std::vector<const ArchivedFile*> files;
    std::vector<std::string> locations;
    for (const auto& [path, file] : inventory_.held) {
      files.push_back(&file);
      locations.push_back(Locate(path));
    }
    const auto sizes = archive_.files().FindSizes(archive_.context(), locations);
    std::vector<std::optional<Problem>> found(files.size());
    ProgressMeter progress(archive_.context(), "hashing files", std::ssize(files));
    ParallelFor(files.size(), archive_.io_threads(), [&](std::size_t i) {
      progress.Advance();
      const ArchivedFile& file = *files[i];
      const bool is_hashed = IsLogOrTagPath(file.path) || !to_hash || to_hash->contains(locations[i]);
      if (!is_hashed && sizes[i] == file.size_bytes) return;
      try {
        const bool is_same = HashAndCopy(archive_, locations[i], "").sha256 == file.sha256;
        if (is_same || (IsTagPath(file.path) && unsettled_.contains(file.path))) return;
        found[i] = Problem{"archive", std::nullopt, locations[i], kChangedSinceArchived, Flaw::kWrong};
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kNotFound) throw;
        if (unsettled_.contains(file.path)) return;
        found[i] =
            Problem{"archive", std::nullopt, locations[i], "it was archived, and is missing", Flaw::kMissing};
      }
    });
    for (std::optional<Problem>& problem : found) {
      if (problem) problems_.push_back(std::move(*problem));
    }
  }

  /// A stray data file changes no version, but a stray log file or tag does.
  void CheckNothingWasAdded(const LogListing& listing) {
    std::vector<std::string> paths;
    for (const auto* files : {&listing.commits, &listing.compactions, &listing.others}) {
      for (const LogFile& file : *files) paths.push_back(ArchivedLogPath(file.object.name));
    }
    for (const Checkpoint& checkpoint : listing.checkpoints) {
      for (const ObjectInfo& part : checkpoint.parts) paths.push_back(ArchivedLogPath(part.name));
    }
    for (const ObjectInfo& file : archive_.store().List(Locate("_tags"), {.names_only = true})) {
      if (file.name.ends_with(".json")) paths.push_back("_tags/" + file.name);
    }
    for (const std::string& path : paths) {
      if (!inventory_.held.contains(path) && !unsettled_.contains(path))
        Report(Locate(path), "no manifest lists it, so another program has written it");
    }
  }

  const TableHandle& archive_;
  std::string digest_;
  bool has_met_digest_ = false;
  std::map<Version, ArchivedVersion> covered_by_digest_;
  Ledger since_digest_;  ///< Has the versions that the digest covered and later runs let go.
  Ledger ledger_;
  ArchiveInventory inventory_;
  std::set<std::string> unsettled_;  ///< The paths that an unfinished manifest has yet to write or delete.
  std::vector<Problem> problems_;
};

}  // namespace

bool IsArchive(const TableHandle& table, const LogListing& listing) {
  return listing.is_archive || CountManifests(table) > 0;
}

std::vector<Problem> CheckArchive(const TableHandle& archive, const LogListing& listing,
                                  const std::string& digest, const FilesToHash& files) {
  if (!IsArchive(archive, listing)) {
    return {{"archive", std::nullopt, archive.root(),
             "it has no manifests and no marker, so it is not an archive; a digest goes with the folder that "
             "`upriver archive` wrote",
             Flaw::kMissing}};
  }
  return ArchiveChecker(archive, digest).Check(listing, files);
}

std::vector<Problem> CheckAgainstArchives(const TableHandle& table, const LogListing& listing,
                                          const std::vector<std::string>& locations) {
  const ArchiveLink::Archives archives = table.archive().Find();
  table.archive().WarnOfFailures(table.context());
  if (archives->empty()) return {};
  std::vector<Problem> suspects;
  std::vector<std::string> hashes;
  for (const LogFile& commit : listing.commits) {
    for (const KnownArchive& archive : *archives) {
      const auto entry = archive.ledger.versions.find(commit.version);
      if (entry == archive.ledger.versions.end() || entry->second.commit_sha256.empty()) continue;
      suspects.push_back({"log", commit.version, table.log().CommitLocation(commit.version)});
      hashes.push_back(entry->second.commit_sha256);
      break;
    }
  }
  std::vector<ArchivedCopy> copies;
  const auto found = table.archive().FindCopies(table.context(), locations);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const std::optional<ArchivedCopy>& copy = found[i];
    if (!copy) continue;
    copies.push_back(*copy);
    suspects.push_back({"file", std::nullopt, locations[i]});
  }
  std::ranges::move(ManifestHashes(table, copies), std::back_inserter(hashes));

  ProgressMeter progress(table.context(), "hashing files", std::ssize(suspects));
  ParallelFor(suspects.size(), table.io_threads(), [&](std::size_t i) {
    progress.Advance();
    try {
      if (hashes[i].empty() || HashAndCopy(table, suspects[i].location, "").sha256 == hashes[i]) return;
      suspects[i].text = kChangedSinceArchived;
      suspects[i].flaw = Flaw::kWrong;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
    }
  });
  std::erase_if(suspects, [](const Problem& suspect) { return suspect.text.empty(); });
  return suspects;
}

std::vector<Problem> FindLostLastCommits(const TableHandle& table, Version latest) {
  const TableHandle whole = table.Afresh(Reach::kWholeArchive);
  const LogListing listing = whole.log().List(ListDetail::kNames, latest);
  whole.archive().WarnOfFailures(table.context());
  std::vector<Problem> problems;
  for (const LogFile& commit : listing.commits) {
    // One may have been made and archived while this was looking.
    if (commit.version <= latest || commit.object.archived_at.empty() ||
        table.log().StatCommit(commit.version))
      continue;
    problems.push_back(
        {"log", commit.version, table.log().CommitLocation(commit.version),
         Format("it is missing, so the table has gone back to version {}; the archive has it as {}", latest,
                commit.object.archived_at),
         Flaw::kMissing});
  }
  return problems;
}

}  // namespace upriver
