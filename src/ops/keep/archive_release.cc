// Lets an archive's old versions go.

#include <algorithm>
#include <iterator>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "ops/keep/archive_log_files.h"
#include "ops/keep/archive_plan.h"
#include "retention/survey.h"
#include "table/archive_layout.h"

namespace upriver {
namespace {

std::vector<Version> VersionsToRelease(const Ledger& ledger, Time cutoff, std::optional<Version> spared) {
  std::set<Version> tagged;
  for (const auto& [name, tag] : ledger.tags) tagged.insert(tag.version);
  std::vector<Version> released;
  for (auto at = ledger.versions.begin(); at != ledger.versions.end(); ++at) {
    const auto next = std::next(at);
    const bool is_old = next != ledger.versions.end() && next->second.time <= cutoff;
    if (is_old && !tagged.contains(at->first) && at->first != spared) released.push_back(at->first);
  }
  return released;
}

/// A version whose predecessor goes must be readable without it.
void AddStartingCheckpoint(const TableHandle& table, const ArchiveEditor& editor, Version version,
                           ManifestDraft& draft) {
  const TableHandle& archive = editor.archive();
  const auto& versions = editor.ledger().versions;
  const auto is_rewritten = [](const auto& entry) {
    return entry.second.commit_is_rewritten || entry.second.checkpoint_is_rewritten;
  };
  ArchivedVersion& entry = draft.manifest.changes.versions[version] = versions.at(version);
  entry.has_checkpoint = true;
  entry.checkpoint_is_rewritten = std::ranges::any_of(versions, is_rewritten);
  const std::string name = ClassicCheckpointName(version);
  if (entry.checkpoint_is_rewritten) {
    Options options = table.context().options();
    options.archive = archive.root();
    options.on_notice = nullptr;
    const TableHandle linked = table.For(table.context().With(std::move(options))).Afresh();
    draft.Pack(OriginalLogPath(name), EncodeBareCheckpoint(linked, *linked.At(version)));
  }
  draft.Pack(ArchivedLogPath(name), EncodeBareCheckpoint(archive, *archive.At(version)));
}

/// The paths of the data files and deletion vectors that the kept versions need.
std::unordered_set<std::string> PathsStillNeeded(const TableHandle& archive,
                                                 const std::vector<VersionRange>& kept) {
  // Readers start from the nearest checkpoint, and so does the survey if it lacks that version's commit.
  LogListing listing = archive.log().ListTable(ListDetail::kNames);
  std::erase_if(listing.commits, [&](const LogFile& commit) {
    return std::ranges::binary_search(listing.checkpoints, commit.version, {}, &Checkpoint::version);
  });
  const LogSurvey survey = SurveyLog(archive, listing);
  if (const auto unknown = Subtract(kept, survey.rebuildable); !unknown.empty()) {
    throw Error(
        ErrorCode::kCorrupt,
        Format("cannot let old versions of {} go: its log no longer says which files version {} needs",
               archive.root(), unknown[0].first),
        "`upriver verify --all` on the archive says more");
  }
  std::unordered_set<std::string> paths;
  for (const FileSpan& span : survey.spans) {
    const auto range = std::ranges::lower_bound(kept, span.versions.first, {}, &VersionRange::last);
    if (range != kept.end() && range->first <= span.versions.last)
      paths.insert(span.location.substr(JoinLocation(archive.root(), "").size()));
  }
  return paths;
}

}  // namespace

bool ReleaseOldVersions(const TableHandle& table, ArchiveEditor& editor, Time cutoff,
                        std::optional<Version> spared) {
  const std::vector<Version> released = VersionsToRelease(editor.ledger(), cutoff, spared);
  if (released.empty()) return true;
  Ledger kept = editor.ledger();
  Ledger gone;
  for (const Version version : released) gone.versions.insert(kept.versions.extract(version));

  ManifestDraft draft = editor.NewDraft();
  draft.manifest.released = released;
  for (const VersionRange& range : kept.ranges()) {
    if (range.first > 0 && !kept.versions.at(range.first).has_checkpoint)
      AddStartingCheckpoint(table, editor, range.first, draft);
  }
  const auto& held = editor.inventory().held;
  for (const Version version : released) {
    for (const std::string& name : {CommitName(version), ClassicCheckpointName(version)}) {
      for (const std::string& path : {ArchivedLogPath(name), OriginalLogPath(name)}) {
        if (held.contains(path)) draft.manifest.deleted.push_back(path);
      }
    }
  }
  const std::unordered_set<std::string> needed = PathsStillNeeded(editor.archive(), kept.ranges());
  std::int64_t freed_bytes = 0;
  for (const auto& [path, file] : held) {
    if (IsLogOrTagPath(path) || needed.contains(path) ||
        (file.feed_of && kept.versions.contains(*file.feed_of)))
      continue;
    draft.manifest.deleted.push_back(path);
    freed_bytes += file.size_bytes;
  }
  if (!editor.Publish(draft)) return false;
  table.context().Note(Format("let {} {} go from the archive, freeing {}",
                              released.size() == 1 ? "version" : "versions", FormatRanges(gone.ranges()),
                              FormatBytes(freed_bytes)));
  return true;
}

}  // namespace upriver
