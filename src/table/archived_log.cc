#include "table/archived_log.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/status.h"
#include "table/archive_layout.h"
#include "table/archive_link.h"

namespace upriver {
namespace {

ObjectInfo ArchivedLogFile(const ArchivedVersion& entry, const std::string& name, std::string location) {
  return {.name = name,
          .modified = entry.time,
          .revision = RevisionOf(location + entry.commit_sha256),
          .archived_at = std::move(location)};
}

/// Adds what the archive has of versions `from` to `last` and the listing lacks. A version that the listing
/// can rebuild gets no checkpoint, so it is still read just as other engines read it.
void FillIn(LogListing& listing, const KnownArchive& archive, Version from, Version last) {
  const std::vector<VersionRange> rebuildable = RebuildableRanges(listing);
  std::vector<LogFile> commits;
  for (auto at = archive.ledger.versions.lower_bound(from); at != archive.ledger.versions.end(); ++at) {
    const Version version = at->first;
    const ArchivedVersion& entry = at->second;
    if (version > std::min(last, archive.trusted_to)) break;
    if (!entry.commit_sha256.empty() && listing.FindCommit(version) == nullptr) {
      commits.push_back(
          {version, version, ArchivedLogFile(entry, CommitName(version), archive.OriginalCommit(version))});
    }
    const auto holds = [&](const VersionRange& range) {
      return range.first <= version && version <= range.last;
    };
    if (entry.has_checkpoint && std::ranges::none_of(rebuildable, holds)) {
      listing.checkpoints.push_back(
          {version,
           {ArchivedLogFile(entry, ClassicCheckpointName(version), archive.OriginalCheckpoint(version))}});
    }
  }
  listing.commits.insert(listing.commits.end(), commits.begin(), commits.end());
  std::ranges::sort(listing.commits, {}, &LogFile::version);
  std::ranges::stable_sort(listing.checkpoints, {}, &Checkpoint::version);
}

class ArchivedLog : public CommitLog {
 public:
  ArchivedLog(const StorePtr& store, const std::string& root, std::int64_t cache_bytes,
              std::shared_ptr<const ArchiveLink> link, Reach reach)
      // The other reaches serve checks and repairs, which must see what the store really holds.
      : CommitLog(store, root, cache_bytes, reach == Reach::kArchive ? DiskCaching::kOn : DiskCaching::kOff),
        in_place_(link->in_place()),
        link_(std::move(link)),
        reach_(reach) {}

  LogListing ListInPlace(ListDetail detail, Version from) const override {
    NoteListing();
    LogListing listing = in_place_->List(detail, from);
    link_->set_is_archive(listing.is_archive);
    return listing;
  }

  LogListing List(ListDetail detail, Version from) const override {
    LogListing listing = ListInPlace(detail, from);
    if (listing.is_archive && detail == ListDetail::kTimes) GiveOriginalTimes(listing);
    if (listing.is_archive || reach_ == Reach::kInPlace) return listing;
    const bool takes_all =
        reach_ == Reach::kWholeArchive || (from == 0 && listing.empty() && link_->has_named_archive());
    if (!takes_all && (listing.empty() || std::ssize(listing.commits) == listing.latest() - from + 1))
      return listing;
    const ArchiveLink::Archives archives = link_->Find();
    const Version latest = listing.latest();
    for (const KnownArchive& archive : *archives) {
      // An older copy of the table has the same commits, but has not lost the later ones.
      const bool is_original = CanonicalLocation(archive.ledger.source) == CanonicalLocation(root());
      FillIn(listing, archive, from, takes_all && is_original ? INT64_MAX : latest);
    }
    return listing;
  }

  std::optional<std::string> FetchCommit(Version version) const override {
    std::optional<std::string> text = in_place_->FetchCommit(version);
    if (text || reach_ == Reach::kInPlace) return text;
    const ArchiveLink::Archives archives = link_->LastFound();
    if (archives) text = FetchArchived(*archives, version);
    return text ? text : FetchArchived(*link_->Find(), version);
  }

  std::string CommitLocation(Version version) const override { return in_place_->CommitLocation(version); }
  std::optional<ObjectInfo> StatCommit(Version version) const override {
    return in_place_->StatCommit(version);
  }
  CommitOutcome Commit(const NewCommit& commit) const override { return in_place_->Commit(commit); }
  const ManagingCatalog* catalog() const override { return in_place_->catalog(); }
  void Publish() const override { in_place_->Publish(); }

 private:
  std::optional<std::string> FetchArchived(const std::vector<KnownArchive>& archives, Version version) const {
    for (const KnownArchive& archive : archives) {
      if (!archive.ledger.versions.contains(version) || version > archive.trusted_to) continue;
      if (auto text = store().Get(archive.OriginalCommit(version))) return text;
    }
    return std::nullopt;
  }

  /// An object store dates each file by its arrival, and a copy of the archive loses the times on a disk too.
  void GiveOriginalTimes(LogListing& listing) const {
    ArchiveState state;
    try {
      state = ReadArchive(store(), root());
    } catch (const Error& error) {
      // It is still a Delta table. Its log then looks copied, which is warned of, and `verify` names the
      // damage.
      if (!IsUnreadable(error)) throw;
    }
    if (state.unfinished) Advance(state.ledger, *state.unfinished);
    for (LogFile& commit : listing.commits) {
      const auto entry = state.ledger.versions.find(commit.version);
      if (entry != state.ledger.versions.end()) commit.object.modified = entry->second.time;
    }
  }

  CommitLogPtr in_place_;
  std::shared_ptr<const ArchiveLink> link_;
  Reach reach_;
};

}  // namespace

CommitLogPtr MakeArchivedLog(const StorePtr& store, const std::string& root, std::int64_t cache_bytes,
                             std::shared_ptr<const ArchiveLink> link, Reach reach) {
  return std::make_shared<ArchivedLog>(store, root, cache_bytes, std::move(link), reach);
}

bool UsesArchive(const LogSegment& segment) {
  const auto is_archived = [](const LogFile& file) { return !file.object.archived_at.empty(); };
  return (segment.checkpoint && !segment.checkpoint->parts[0].archived_at.empty()) ||
         std::ranges::any_of(segment.commits, is_archived);
}

}  // namespace upriver
