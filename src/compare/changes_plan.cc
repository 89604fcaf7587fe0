#include "compare/changes_plan.h"

#include <algorithm>

#include "base/text.h"
#include "compare/definition_diff.h"
#include "table/reference.h"
#include "table/tags.h"

namespace upriver {
namespace {

bool HasFeed(const Commit& commit) { return commit.definition()->records_changes(); }
bool UsesChangeFiles(const Commit& commit) { return HasFeed(commit) && !commit.change_files.empty(); }

/// Spark rewrites the files that a MERGE matched even if no row changes, and then records no change files.
bool IsIdleMerge(const Commit& commit) {
  return commit.operation() == "MERGE" && commit.Metric("numTargetRowsInserted") == 0 &&
         commit.Metric("numTargetRowsUpdated") == 0 && commit.Metric("numTargetRowsDeleted") == 0;
}

/// Leaves in `changed` the files that the commit's changes are read from.
void ChooseFiles(Commit& commit) {
  if (!HasFeed(commit) || (commit.change_files.empty() && !IsIdleMerge(commit))) return;
  commit.changed.before = {commit.version() - 1, commit.definition()};
  commit.changed.after.files = commit.change_files;
}

bool CanReadAll(const TableDefinition& stored, const TableDefinition& wanted) {
  const Alignment alignment(stored, wanted);
  return alignment.clashes.empty() && alignment.DroppedColumns().empty();
}

}  // namespace

std::vector<Source::Part> PartsOf(const TableHandle& table, const ChangeResult& result,
                                  CommitChanges::Kind kind, Comparison comparison,
                                  const ChangeResult::Stamp& stamp) {
  if (kind == CommitChanges::Kind::kAsTheyStand) return result.PartsOf(table, comparison, stamp);
  VersionRows& files = comparison.rows.after;
  comparison.after.PassThrough(kChangeType);
  const SourcePtr rows =
      FilesSource(table, files.version, {files.definition, {kChangeType}}, std::move(files.reads));
  return result.PartsOf(comparison.after.Apply(rows), "", stamp);
}

ChangesPlan::ChangesPlan(TableHandle table, const ChangesOptions& options, MissingFeed missing_feed)
    : table_(std::move(table)),
      missing_feed_(missing_feed),
      has_key_(!options.key.empty()),
      follows_(options.follow) {
  ResolveRange(options);
  ChooseDefinition();
  first_ = Advance();
  has_begun_ = true;
}

void ChangesPlan::ResolveRange(const ChangesOptions& options) {
  const Context& context = table_.context();
  const ParsedRef from = ParseRef(options.from, context);
  const Time* since = std::get_if<Time>(&from);
  next_ = ResolveVersion(table_, options.from, TimeRounding::kAtOrAfter);
  last_ = options.to ? ResolveVersion(table_, *options.to) : INT64_MAX;
  const LogListing& listing = timeline_.emplace(table_).listing();
  if (next_ > last_) {
    // Two times in order, with no commit between them, make an empty range.
    const ParsedRef to = ParseRef(*options.to, context);
    const Time* until = std::get_if<Time>(&to);
    if (since == nullptr || until == nullptr || *until < *since) {
      throw Error(
          ErrorCode::kInvalidArgument,
          Format("the range of changes ends, at version {}, before it starts, at version {}", last_, next_),
          "give the earlier end first; `upriver diff` compares in either direction");
    }
  }
  const bool may_start_later = follows_ || since != nullptr;
  if (next_ < 0 || next_ > listing.latest() + (may_start_later ? 1 : 0))
    ThrowNoSegment(table_.log(), listing, next_);
  if (!follows_) last_ = std::min(last_, listing.latest());
  if (since != nullptr && next_ > last_) context.Note("nothing was committed in that time");
  if (since != nullptr && next_ > 0 && next_ == listing.commits.front().version &&
      timeline_->TimeOf(next_) > *since) {
    context.Warn(Format("the log before version {} is gone, so earlier changes are left out", next_));
  }
}

void ChangesPlan::ChooseDefinition() {
  const LogListing& listing = timeline_->listing();
  const StatePtr end = table_.At(listing, std::min(last_, listing.latest()));
  definition_ = end->shared_definition();
  definition_version_ = end->version();
  // As in Spark, without column mapping the columns are those of the latest version.
  if (end->version() == listing.latest() || definition_->mapping() != ColumnMapping::kNone) return;
  try {
    const DefinitionPtr latest = table_.At(listing, listing.latest())->shared_definition();
    if (latest->mapping() == ColumnMapping::kNone && CanReadAll(*definition_, *latest)) definition_ = latest;
  } catch (const Error& error) {
    // Damage after the range does not touch its changes.
    if (error.code() != ErrorCode::kCorrupt) throw;
  }
}

std::vector<CommitChanges> ChangesPlan::Next() {
  return first_.empty() ? Advance() : std::exchange(first_, {});
}

std::vector<CommitChanges> ChangesPlan::Advance() {
  if (next_ > last_) return {};
  Version latest = 0;
  if (timeline_) {
    latest = timeline_->listing().latest();
  } else {
    latest = table_.log().List(ListDetail::kNames, next_ - 1).latest();
    const auto digest = latest >= next_ ? CommitSha256(table_, next_ - 1) : std::nullopt;
    if (latest < next_ - 1 || (digest && digest != last_digest_)) {
      throw Error(
          ErrorCode::kVersionUnavailable,
          Format("{} no longer has version {}: it was dropped or replaced", table_.root(), next_ - 1));
    }
    if (latest >= next_) timeline_.emplace(table_);
  }
  std::vector<CommitChanges> planned;
  if (latest >= next_) {
    if (!walk_) walk_.emplace(table_, timeline_->listing(), next_);
    std::vector<Commit> commits = walk_->ReadTo(std::min(last_, latest));
    CheckFeed(commits);
    if (!has_begun_) WidenFor(commits);
    for (Commit& commit : commits) {
      CheckColumns(commit);
      ChooseFiles(commit);
    }
    RequireFilesOf(commits);
    for (Commit& commit : commits) {
      if (commit.operation() == "RESTORE" && missing_feed_ == MissingFeed::kDerive) {
        table_.context().Note(
            Format("version {} is a RESTORE: rows seen before may come again", commit.version()));
      }
      if (!commit.changed.empty()) planned.push_back(Plan(std::move(commit)));
    }
    next_ = walk_->next();
  }
  if (follows_ && timeline_) last_digest_ = CommitSha256(table_, next_ - 1);
  timeline_.reset();
  return planned;
}

void ChangesPlan::WidenFor(const std::vector<Commit>& commits) {
  DefinitionPtr seen;
  for (const Commit& commit : commits) {
    for (const DefinitionPtr& stored : {commit.changed.before.definition, commit.definition()}) {
      if (stored && std::exchange(seen, stored) != stored) definition_ = WideEnoughFor(*stored, definition_);
    }
  }
}

void ChangesPlan::CheckFeed(const std::vector<Commit>& commits) {
  std::vector<VersionRange> unrecorded;
  for (const Commit& commit : commits) {
    if (!HasFeed(commit)) Extend(unrecorded, commit.version());
  }
  if (unrecorded.empty()) return;
  const std::string versions = VersionsText(unrecorded);
  if (missing_feed_ == MissingFeed::kRefuse) {
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("[DELTA_MISSING_CHANGE_DATA] change data was not recorded for {} of {}", versions,
               table_.root()),
        Format("table_diff and `upriver changes` need no feed; to record one from now on, set {} to true",
               kEnableChangeDataFeed));
  }
  if (std::exchange(has_said_derived_, true)) return;
  table_.context().Note(
      Format("no change feed was recorded for {}, so the changes are derived from the files{}", versions,
             has_key_ ? "" : "; give a key to see updates as such"));
}

void ChangesPlan::CheckColumns(const Commit& commit) {
  if (std::exchange(checked_, commit.definition()) == commit.definition() ||
      CanReadAll(*checked_, *definition_))
    return;
  if (commit.version() <= definition_version_) {
    return table_.context().Warn(
        Format("columns that version {} no longer has are left out of the changes", definition_version_));
  }
  throw Error(ErrorCode::kUnsupported,
              Format("version {} changed the schema: {}", commit.version(),
                     Join(SchemaChanges(*definition_, *checked_), "; ")),
              Format("follow again from version {}, to get the new columns", next_));
}

void ChangesPlan::RequireFilesOf(const std::vector<Commit>& commits) const {
  std::vector<const FileDiff*> diffs;
  for (const Commit& commit : commits) diffs.push_back(&commit.changed);
  const std::vector<std::string> lost = FindLostFiles(table_, diffs);
  for (std::size_t i = lost.size(); i-- > 0;) {
    if (lost[i].empty()) continue;
    const Version version = commits[i].version();
    throw Error(
        ErrorCode::kVersionUnavailable,
        Format("cannot read the changes of version {} of {}: files were vacuumed or deleted, such as {}",
               version, table_.root(), lost[i]),
        Format("the changes from version {} on can be read, and `upriver diff` compares any two readable "
               "versions",
               version + 1));
  }
}

CommitChanges ChangesPlan::Plan(Commit commit) {
  using Kind = CommitChanges::Kind;
  const Version version = commit.version();
  const std::string operation = commit.operation();
  const bool uses_change_files = UsesChangeFiles(commit);
  // A recorded feed shows a restore or an overwrite as whole files, as Spark does. But a change of single
  // rows that left no change files must not pass off its copied rows as changes.
  const bool is_whole_files =
      HasFeed(commit) && !has_key_ && operation != "UPDATE" && operation != "DELETE" && operation != "MERGE";
  Comparison comparison = Comparison::InColumnsOf(table_, std::move(commit.changed), *definition_);
  for (const auto& [rows, alignment] : {std::tie(comparison.rows.before, comparison.before),
                                        std::tie(comparison.rows.after, comparison.after)}) {
    if (rows.reads.empty() || alignment.clashes.empty()) continue;
    throw Error(ErrorCode::kUnsupported,
                Format("cannot show the changes of version {} in the columns of version {}: {} changed type",
                       version, definition_version_, Join(alignment.clashes)),
                "ask for a range on one side of that change; `upriver diff` compares across it");
  }
  Kind kind = is_whole_files || comparison.rows.is_one_sided() ? Kind::kAsTheyStand : Kind::kToCompare;
  if (uses_change_files) kind = Kind::kChangeFiles;
  return {version, *timeline_->TimeOf(version), kind, std::move(comparison.rows)};
}

}  // namespace upriver
