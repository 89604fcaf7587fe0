#include "ops/keep/archive_editor.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/text.h"
#include "retention/deleters.h"
#include "retention/guards.h"
#include "storage/empty_folders.h"
#include "table/archive_layout.h"
#include "table/sha256.h"
#include "table/side_files.h"

namespace upriver {

void ManifestDraft::Pack(std::string path, std::string_view bytes) {
  manifest.packed_files.push_back({std::move(path), std::ssize(bytes), Sha256Of(bytes)});
  pack += bytes;
}

ArchiveEditor::ArchiveEditor(TableHandle archive) : archive_(std::move(archive)) {
  ArchiveState state = ReadArchive(archive_.store(), archive_.root());
  ledger_ = std::move(state.ledger);
  if (!state.unfinished) return;
  if (const auto pack = archive_.store().Get(PackLocation(*state.unfinished))) {
    Finish(*state.unfinished, *pack);
  } else {
    Advance(ledger_, *state.unfinished);  // Another run has just finished it.
  }
}

std::string ArchiveEditor::PackLocation(const Manifest& manifest) const {
  return JoinLocation(Locate(kPackFolder), manifest.pack);
}

const ArchiveInventory& ArchiveEditor::inventory() {
  if (!inventory_)
    inventory_ = ReadInventory(archive_.context(), archive_.store(), archive_.root(), ledger_.number);
  return *inventory_;
}

void ArchiveEditor::Claim(const std::string& table_id, const std::string& source) {
  Store& store = archive_.store();
  RequireOutsideArchives(store, archive_.root(), "make an archive at");
  RequireOutsideTables(store, archive_.root(), "make an archive at");
  const std::string marker = archive_.log().Locate(kArchiveMarker);
  const std::vector<ObjectInfo> present =
      store.List(archive_.root(), {.recursive = true, .names_only = true});
  const auto is_whole_file = [](const ObjectInfo& file) { return !file.name.ends_with(".tmp"); };
  if (std::ranges::none_of(present, is_whole_file))
    store.PutIfAbsent(marker, RecordText({{"formatVersion", 1}, {"tableId", table_id}}));
  const auto text = store.Get(marker);
  if (!text) {
    throw Error(ErrorCode::kAlreadyExists,
                Format("cannot archive {} to {}: it holds other files, and is not an archive", source,
                       archive_.root()),
                "choose a new or empty folder");
  }
  const auto json = nlohmann::json::parse(*text, nullptr, false);
  if (json.is_object() && json.value("tableId", nlohmann::json()) == table_id) return;
  throw Error(
      ErrorCode::kAlreadyExists,
      Format("cannot archive {} to {}: another table's archive was begun there", source, archive_.root()),
      "choose a new or empty folder");
}

ManifestDraft ArchiveEditor::NewDraft() {
  may_have_deleter_ = false;
  for (const UnfinishedCleanup& cleanup : UnfinishedCleanups(archive_)) {
    if (cleanup.lapsed) DeleteSideFile(archive_, cleanup.marker);
    may_have_deleter_ = may_have_deleter_ || !cleanup.lapsed;
  }
  const std::int64_t number = ledger_.number + 1;
  return {{.changes = {.number = number,
                       .source = ledger_.source,
                       .table_id = ledger_.table_id,
                       .covered_to = ledger_.covered_to,
                       .tags = ledger_.tags,
                       .digest = ledger_.digest},
           .created = archive_.context().now(),
           .pack = Format("{:020}-{}", number, RandomUuid())}};
}

/// A slow run may still be deleting for a manifest that another has finished. It announces that first, so a
/// run that saw no announcement before it began to copy can safely bring back a file that was let go.
void ArchiveEditor::RequireNothingDoomed(const Manifest& manifest) {
  if (!may_have_deleter_) return;
  const auto was_deleted = [&](const ArchivedFile& file) { return inventory().deleted.contains(file.path); };
  if (std::ranges::none_of(manifest.data_files, was_deleted) &&
      std::ranges::none_of(manifest.packed_files, was_deleted))
    return;
  throw Error(ErrorCode::kConflict,
              Format("another run may still be deleting files from {} that this one needs", archive_.root()),
              "try again; if that run died, `upriver vacuum --unlock` on the archive says so");
}

bool ArchiveEditor::Publish(const ManifestDraft& draft) {
  RequireNothingDoomed(draft.manifest);
  archive_.context().ThrowIfCancelled();
  archive_.store().Put(PackLocation(draft.manifest), draft.pack);
  const std::string text = ManifestJson(draft.manifest);
  if (!PublishOnce(archive_.store(), Locate(ManifestPath(draft.manifest.changes.number)), text)) {
    archive_.store().Delete({PackLocation(draft.manifest)});
    return false;
  }
  Manifest published = draft.manifest;
  published.sha256 = Sha256Of(text);
  Finish(published, draft.pack);
  return true;
}

/// Commits appear one after another, because a reader takes a gap at the end of a log for damage.
void ArchiveEditor::Finish(const Manifest& manifest, std::string_view pack) {
  Advance(ledger_, manifest);
  if (inventory_) inventory_->Advance(manifest);
  ProgressMeter progress(archive_.context(), "archiving commits", std::ssize(manifest.packed_files));
  for (const ArchivedFile& file : manifest.packed_files) {
    const std::string_view bytes = pack.substr(0, file.size_bytes);
    pack.remove_prefix(bytes.size());
    if (Sha256Of(bytes) != file.sha256) {
      throw Error(ErrorCode::kCorrupt, Format("{} is damaged", PackLocation(manifest)),
                  Format("delete it and {}, which is not finished, and run this again",
                         Locate(ManifestPath(manifest.changes.number))));
    }
    Unpack(manifest, file, bytes);
    progress.Advance();
  }
  if (!manifest.deleted.empty()) DeleteReleased(manifest);
  archive_.store().Put(Locate(kLedgerPath), LedgerJson(ledger_));

  // The packs of runs that lost this number, or died before they had it, go too.
  const std::string next = Format("{:020}", ledger_.number + 1);
  std::vector<std::string> spent;
  for (const ObjectInfo& file : archive_.store().List(Locate(kPackFolder), {.names_only = true})) {
    if (file.name < next && !file.name.starts_with('.'))
      spent.push_back(JoinLocation(Locate(kPackFolder), file.name));
  }
  archive_.store().Delete(spent);
}

void ArchiveEditor::Unpack(const Manifest& manifest, const ArchivedFile& file, std::string_view bytes) const {
  Store& store = archive_.store();
  const std::string location = Locate(file.path);
  if (IsTagPath(file.path)) {
    // Once another run has finished this manifest, a later one may have moved the tag.
    if (store.Stat(PackLocation(manifest))) store.Put(location, bytes);
    return;
  }
  if (!store.PutIfAbsent(location, bytes) && store.Get(location) != bytes) {
    throw Error(ErrorCode::kCorrupt,
                Format("cannot archive {}: another program has written that file", location),
                "move it out of the archive and run this again; let no other engine write to an archive");
  }
  const std::string name = file.path.substr(file.path.rfind('/') + 1);
  const auto version = ParseInt(name.substr(0, name.find('.')));
  // Spark takes a commit's time from its file.
  if (version && file.path == ArchivedLogPath(CommitName(*version)))
    store.Backdate(location, ledger_.versions.at(*version).time);
}

void ArchiveEditor::DeleteReleased(const Manifest& manifest) const {
  // The log goes first, so that no version is left that lacks a file.
  std::vector<std::string> log_files;
  std::vector<std::string> data_files;
  for (const std::string& path : manifest.deleted)
    (IsLogOrTagPath(path) ? log_files : data_files).push_back(Locate(path));
  const Time announced = archive_.context().now();
  const std::string marker = AnnounceCleanup(archive_, 0);
  try {
    const auto stands = [&] {
      return archive_.store().Stat(SideFileLocation(archive_.root(), marker)).has_value();
    };
    std::int64_t deleted = 0;
    if (archive_.store().Stat(PackLocation(manifest))) {
      DeleteAsAnnounced(archive_, log_files, announced, stands, deleted);
      DeleteAsAnnounced(archive_, data_files, announced, stands, deleted);
      DeleteEmptiedFolders(archive_.store(), archive_.root(), data_files);
    }
  } catch (const Error&) {
    DeleteSideFile(archive_, marker);
    throw;
  }
  DeleteSideFile(archive_, marker);
}

}  // namespace upriver
