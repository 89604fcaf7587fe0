#include "table/shared_table.h"

#include "base/parallel.h"
#include "base/text.h"
#include "log/managing_catalog.h"
#include "protocol/features.h"
#include "table/archive_link.h"
#include "table/archived_log.h"

namespace upriver {
namespace {

CommitLogPtr MakeOwnLog(const StorePtr& store, const std::string& root, const ManagingCatalogPtr& catalog) {
  return catalog && catalog->root() == root ? MakeManagedCommitLog(store, catalog)
                                            : MakeFileCommitLog(store, root, 0);
}

/// Other engines commit to a table without the feature by its path, and the catalog would hide those commits.
void RequireAgreementOnCatalog(const CommitLog& log, const TableState& latest) {
  if (log.catalog() == nullptr || IsCatalogManaged(latest.definition().protocol())) return;
  throw Error(ErrorCode::kCorrupt,
              Format("the catalog says that it manages the commits of {}, but version {} lacks the feature "
                     "catalogManaged",
                     log.root(), latest.version()),
              "have the catalog's entry corrected; until then, open the table by its path");
}

}  // namespace

SharedTable::SharedTable(const StorePtr& store, const std::string& root, const ManagingCatalogPtr& catalog,
                         std::int64_t memory_bytes, const std::string& named_archive, Reach reach)
    : reach_(reach),
      archive_(std::make_shared<ArchiveLink>(store, MakeOwnLog(store, root, catalog), named_archive)),
      log_(MakeArchivedLog(store, root, memory_bytes / 2, archive_, reach)),
      files_(store, root, reach == Reach::kInPlace ? nullptr : archive_),
      snapshot_bytes_(memory_bytes / 2) {}

StatePtr SharedTable::Load(const Context& context, std::optional<Version> version) {
  if (StatePtr state = LoadFromHint(context, version)) return state;
  LogListing listing = log_->ListInPlace(ListDetail::kNames);
  if (listing.empty()) listing = log_->ListTable(ListDetail::kNames);
  const Version wanted = version.value_or(listing.latest());
  // A listing made while others commit can skip a file. What it skipped is older than its end, so is there
  // now. Or else it may be in the archive.
  if (!FindSegment(listing, wanted)) listing = log_->ListTable(ListDetail::kNames);
  return Load(context, listing, wanted);
}

StatePtr SharedTable::Load(const Context& context, const LogListing& listing, Version version) {
  auto segment = FindSegment(listing, version);
  if (!segment) {
    archive_->WarnOfFailures(context);
    ThrowNoSegment(*log_, listing, version);
  }
  if (UsesArchive(*segment)) archive_->NoteUse(context);
  latest_seen_ = listing.latest();
  const StatePtr state = SnapshotOf(context, std::move(*segment));
  if (version == listing.latest()) RequireAgreementOnCatalog(*log_, *state);
  return state;
}

/// Lists only from the checkpoint that `_last_checkpoint` names, and gives null where that is not enough.
StatePtr SharedTable::LoadFromHint(const Context& context, std::optional<Version> version) {
  const auto hint = log_->CheckpointHint();
  if (!hint || (version && *version < *hint)) return nullptr;
  const LogListing listing = log_->ListInPlace(ListDetail::kTimes, *hint);
  if (listing.empty()) return nullptr;
  const Version wanted = version.value_or(listing.latest());
  return FindSegment(listing, wanted) ? Load(context, listing, wanted) : nullptr;
}

StatePtr SharedTable::SnapshotOf(const Context& context, LogSegment segment) {
  context.ThrowIfCancelled();
  FindRevisions(context, segment);
  StatePtr nearest;
  std::size_t most_read = 0;
  {
    const std::lock_guard lock(mutex_);
    for (const StatePtr& state : recent_) {
      const std::size_t read = state->FilesReadOf(segment);
      const bool is_nearer = read > most_read || (read == most_read && state->version() == segment.version);
      if (read == 0 || !is_nearer) continue;
      nearest = state;
      most_read = read;
    }
  }
  const std::size_t needed = segment.commits.size() + (segment.checkpoint ? 1 : 0);
  const std::int64_t surprises_before = log_->surprises();
  if (most_read < needed || nearest->version() != segment.version) {
    nearest = std::make_shared<TableState>(context, log_, std::move(segment), nearest.get());
  }
  if (log_->surprises() == surprises_before) Remember(nearest);
  return nearest;
}

/// A disk lists names much faster than revisions, so a long log is listed by name, and only a segment is
/// examined. That comes before reading it: a file that changes in between is then read again, rather than
/// trusted.
void SharedTable::FindRevisions(const Context& context, LogSegment& segment) const {
  std::vector<ObjectInfo*> unknown;
  for (LogFile& commit : segment.commits) unknown.push_back(&commit.object);
  if (segment.checkpoint) {
    for (ObjectInfo& part : segment.checkpoint->parts) unknown.push_back(&part);
  }
  std::erase_if(unknown, [](const ObjectInfo* file) { return file->revision != kUnknownRevision; });
  constexpr std::size_t kWorthThreads = 256;
  ParallelFor(unknown.size(), unknown.size() < kWorthThreads ? 1 : context.threads(), [&](std::size_t i) {
    if (const auto found = log_->store().Stat(log_->Locate(unknown[i]->name)))
      unknown[i]->revision = found->revision;
  });
}

void SharedTable::Remember(const StatePtr& state) {
  constexpr std::size_t kMostSnapshots = 4;
  const std::lock_guard lock(mutex_);
  std::erase_if(recent_, [&](const StatePtr& other) { return other->version() == state->version(); });
  std::int64_t bytes = 0;
  for (std::size_t kept = 0; kept < recent_.size(); ++kept) {
    bytes += recent_[kept]->MemoryBytes();
    if (bytes > snapshot_bytes_ || kept + 1 == kMostSnapshots) recent_.resize(kept);
  }
  recent_.push_front(state);
}

}  // namespace upriver
