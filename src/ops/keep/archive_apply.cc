// Copies the files of a plan's versions, and publishes them a step at a time.

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "distributed/archive_copies.h"
#include "integrity/check_copies.h"
#include "ops/keep/archive_log_files.h"
#include "ops/keep/archive_plan.h"
#include "retention/bring_back.h"
#include "table/archive_layout.h"
#include "table/sha256.h"

namespace upriver {
namespace {

// A step bounds the memory of a run, and the work that a killed run loses.
constexpr std::size_t kMostVersionsPerStep = 1000;
constexpr std::size_t kMostFilesPerStep = 20'000;
constexpr Version kArchiveCheckpointInterval = 100;

struct CommitToArchive {
  Version version = 0;
  std::optional<std::string> text;  ///< Nothing if the table has only a checkpoint or a compaction of it.
  std::optional<std::string> rewritten;
  std::vector<FileToArchive> feed_files;
};

class ArchiveStep {
 public:
  ArchiveStep(const TableHandle& table, const ArchivePlan& plan, ArchiveEditor& editor, Cluster* cluster)
      : table_(table),
        plan_(plan),
        editor_(editor),
        cluster_(cluster),
        draft_(editor.NewDraft()),
        changes_(draft_.manifest.changes) {
    changes_.source = table.root();
    changes_.table_id = plan.table_id;
  }

  void AddVersions(const std::vector<Version>& versions, CopiedCounts& copied) {
    std::vector<CommitToArchive> commits(versions.size());
    ParallelFor(commits.size(), table_.io_threads(),
                [&](std::size_t i) { commits[i] = ReadCommit(versions[i]); });
    std::vector<FileToArchive> files;
    std::unordered_set<std::string> paths;
    for (const CommitToArchive& commit : commits) {
      for (const auto* needed : {&plan_.versions.at(commit.version).files, &commit.feed_files}) {
        for (const FileToArchive& file : *needed) {
          if (paths.insert(file.path).second) files.push_back(file);
        }
      }
    }
    CopyFiles(files, copied);
    for (const CommitToArchive& commit : commits) AddLogFiles(commit);
  }

  /// Records that the run has dealt with every version up to this one.
  void Cover(Version last) {
    for (const VersionRange& gap : plan_.gaps) {
      if (gap.last > changes_.covered_to && gap.last <= last) draft_.manifest.gaps.push_back(gap);
    }
    changes_.covered_to = std::max(changes_.covered_to, last);
  }

  /// Gives the archive the table's tags, as far as it has their versions.
  void MirrorTags() {
    const auto before = std::exchange(changes_.tags, ArchivedTagsOf(plan_, editor_.ledger(), changes_));
    for (Tag tag : plan_.tags) {
      const auto now = changes_.tags.find(tag.name);
      if (now == changes_.tags.end() || (before.contains(tag.name) && before.at(tag.name) == now->second))
        continue;
      if (EntryOf(editor_.ledger(), changes_, tag.version)->commit_is_rewritten)
        tag.commit_sha256 = RewrittenSha256(tag.version);
      draft_.Pack(TagPath(tag.name), TagJson(tag));
    }
    for (const auto& [name, tag] : before) {
      if (changes_.tags.contains(name)) continue;
      draft_.manifest.deleted.push_back(TagPath(name));
      table_.context().Warn(
          Format("the table no longer has the tag '{}', so the archive drops it too", name));
    }
  }

  bool Publish() { return editor_.Publish(draft_); }

  static const ArchivedVersion* EntryOf(const Ledger& ledger, const Ledger& changes, Version version) {
    if (changes.versions.contains(version)) return &changes.versions.at(version);
    return ledger.versions.contains(version) ? &ledger.versions.at(version) : nullptr;
  }

  static std::map<std::string, ArchivedTag> ArchivedTagsOf(const ArchivePlan& plan, const Ledger& ledger,
                                                           const Ledger& changes) {
    std::map<std::string, ArchivedTag> tags;
    for (const Tag& tag : plan.tags) {
      const ArchivedVersion* entry = EntryOf(ledger, changes, tag.version);
      if (entry != nullptr && entry->commit_sha256 == tag.commit_sha256)
        tags[tag.name] = {tag.version, tag.created};
    }
    for (const auto& tag : ledger.tags) {
      if (plan.unreadable_tags.contains(tag.first)) tags.insert(tag);
    }
    return tags;
  }

 private:
  std::string TagPath(const std::string& name) const {
    return TagLocation(table_, name).substr(JoinLocation(table_.root(), "").size());
  }

  std::string RewrittenSha256(Version version) {
    const std::string path = ArchivedLogPath(CommitName(version));
    const auto packed = std::ranges::find(draft_.manifest.packed_files, path, &ArchivedFile::path);
    return packed != draft_.manifest.packed_files.end() ? packed->sha256
                                                        : editor_.inventory().held.at(path).sha256;
  }

  bool StartsRun(Version version) const {
    return version > 0 && !plan_.versions.contains(version - 1) &&
           !editor_.ledger().versions.contains(version - 1);
  }

  /// For a file that only the change feed needs, and that may be gone.
  bool IsDamaged(const DataFile& file) const {
    try {
      auto damage = DamageInFooter(table_, table_.files().Locate(file), file.size_bytes);
      if (!damage && file.deletion_vector) damage = DamageInVector(table_, *file.deletion_vector);
      if (damage) table_.context().Warn("the archive lacks the feed that needs a damaged file: " + *damage);
      return damage.has_value();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      return false;
    }
  }

  CommitToArchive ReadCommit(Version version) const {
    table_.context().ThrowIfCancelled();
    CommitToArchive commit{version};
    const LogFile* listed = plan_.listing.FindCommit(version);
    if (listed == nullptr || plan_.damaged_commits.contains(version)) return commit;
    const std::string text = table_.log().ReadText(listed->object);
    const Actions actions = ParseActions(text, table_.log().CommitLocation(version));
    commit.text = text;
    commit.rewritten = RewriteCommitForArchive(table_.root(), text, actions);
    const auto add_for_feed = [&](const std::vector<DataFile>& files, std::optional<Version> feed_of) {
      for (const DataFile& file : files) {
        if (IsDamaged(file)) continue;
        for (FileToArchive& needed : FilesToArchive(table_, file))
          commit.feed_files.push_back({std::move(needed.location), std::move(needed.path), true, feed_of});
      }
    };
    add_for_feed(actions.change_files, version);
    if (plan_.takes_removed_files && StartsRun(version)) add_for_feed(actions.removes, std::nullopt);
    return commit;
  }

  void CopyFiles(const std::vector<FileToArchive>& files, CopiedCounts& copied) {
    const TableHandle& archive = editor_.archive();
    std::vector<std::string> sources;
    std::vector<std::string> targets;
    for (const FileToArchive& file : files) {
      sources.push_back(file.location);
      targets.push_back(JoinLocation(archive.root(), file.path));
    }
    const std::vector<std::string> hashes = ArchivedHashes(table_, sources);
    const std::vector<bool> is_new = archive.files().FindOutOfPlace(table_.context(), targets);
    const ArchiveInventory* inventory =
        std::ranges::count(is_new, false) > 0 ? &editor_.inventory() : nullptr;

    std::vector<const FileToArchive*> wanted;
    std::vector<ArchiveCopy> copies;
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (!is_new[i] && inventory->held.contains(files[i].path)) continue;
      wanted.push_back(&files[i]);
      copies.push_back({.source = sources[i],
                        .target = targets[i],
                        .expected_sha256 = hashes[i],
                        .has_target = !is_new[i],
                        .is_optional = files[i].is_optional});
    }
    const auto outcomes = cluster_ != nullptr ? MakeCopies(*cluster_, table_, copies) : CopyHere(copies);
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      const FileToArchive& file = *wanted[i];
      if (const std::optional<CopyOutcome>& outcome = outcomes[i]) {
        draft_.manifest.data_files.push_back({file.path, outcome->size_bytes, outcome->sha256, file.feed_of});
        if (outcome->was_there) continue;
        copied.files += 1;
        copied.bytes += outcome->size_bytes;
      } else if (file.feed_of) {
        table_.context().Warn(
            Format("some change files of {} are gone, so the archive lacks their feed", table_.root()));
      }
    }
  }

  std::vector<std::optional<CopyOutcome>> CopyHere(const std::vector<ArchiveCopy>& copies) const {
    const TableHandle& archive = editor_.archive();
    std::vector<std::optional<CopyOutcome>> outcomes(copies.size());
    ProgressMeter progress(table_.context(), "archiving files", std::ssize(copies));
    // A disk spends much of the time waiting for syncs, so it gets more threads than there are cores.
    const int threads = std::max({table_.io_threads(), archive.io_threads(), 2 * table_.context().threads()});
    ParallelFor(copies.size(), table_.context().threads() == 1 ? archive.io_threads() : threads,
                [&](std::size_t i) {
                  progress.Advance();
                  outcomes[i] = MakeCopy(table_, copies[i]);
                });
    return outcomes;
  }

  void PackBothForms(const std::string& name, const std::string& original,
                     const std::optional<std::string>& rewritten) {
    if (rewritten) draft_.Pack(OriginalLogPath(name), original);
    draft_.Pack(ArchivedLogPath(name), rewritten ? *rewritten : original);
  }

  void AddLogFiles(const CommitToArchive& commit) {
    const Version version = commit.version;
    ArchivedVersion& entry = changes_.versions[version];
    entry.time = plan_.versions.at(version).time;
    const auto add_commit = [&] {
      if (!commit.text) return;
      PackBothForms(CommitName(version), *commit.text, commit.rewritten);
      entry.commit_sha256 = Sha256Of(*commit.text);
      entry.commit_is_rewritten = commit.rewritten.has_value();
    };
    // After a gap the checkpoint comes first, as the commit alone would be a latest version that cannot be
    // read.
    const bool needs_checkpoint =
        StartsRun(version) || !commit.text || plan_.disputed_checkpoints.contains(version);
    if (!needs_checkpoint) add_commit();
    if (needs_checkpoint || (version > 0 && version % kArchiveCheckpointInterval == 0)) {
      const StatePtr state = table_.At(plan_.listing, version);
      const auto rewritten = RewriteCheckpointForArchive(table_, *state);
      PackBothForms(ClassicCheckpointName(version), EncodeBareCheckpoint(table_, *state), rewritten);
      entry.has_checkpoint = true;
      entry.checkpoint_is_rewritten = rewritten.has_value();
    }
    if (needs_checkpoint) add_commit();
  }

  const TableHandle& table_;
  const ArchivePlan& plan_;
  ArchiveEditor& editor_;
  Cluster* cluster_;
  ManifestDraft draft_;
  Ledger& changes_;
};

}  // namespace

bool Apply(const TableHandle& table, const ArchivePlan& plan, ArchiveEditor& editor, Cluster* cluster,
           CopiedCounts& copied) {
  const Ledger& ledger = editor.ledger();
  const bool is_up_to_date = plan.versions.empty() && plan.covered_to.value_or(-1) <= ledger.covered_to &&
                             ArchiveStep::ArchivedTagsOf(plan, ledger, {}) == ledger.tags;
  if (is_up_to_date) return true;
  if (ledger.number == 0) editor.Claim(plan.table_id, table.root());

  auto next = plan.versions.begin();
  do {
    std::vector<Version> versions;
    for (std::size_t files = 0;
         next != plan.versions.end() && versions.size() < kMostVersionsPerStep && files < kMostFilesPerStep;
         ++next) {
      versions.push_back(next->first);
      files += next->second.files.size();
    }
    ArchiveStep step(table, plan, editor, cluster);
    step.AddVersions(versions, copied);
    if (plan.covered_to) step.Cover(next == plan.versions.end() ? *plan.covered_to : versions.back());
    step.MirrorTags();
    if (!step.Publish()) return false;
  } while (next != plan.versions.end());
  return true;
}

}  // namespace upriver
