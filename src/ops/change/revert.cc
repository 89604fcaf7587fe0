#include "ops/change/revert.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/result_builder.h"
#include "base/text.h"
#include "compare/definition_diff.h"
#include "compare/undo_steps.h"
#include "edit/edit_by_value.h"
#include "edit/keep_row_ids.h"
#include "protocol/features.h"
#include "protocol/file_key.h"
#include "retention/guards.h"
#include "table/reference.h"

namespace upriver {
namespace {

/// What the revert comes to.
struct Tally {
  static constexpr std::size_t kMostListed = 20;

  std::int64_t reverted() const { return inserts + updates + deletes; }

  std::int64_t inserts = 0;
  std::int64_t updates = 0;
  std::int64_t deletes = 0;
  std::int64_t conflicts = 0;
  std::int64_t already_undone = 0;
  std::vector<std::string> listed;
  /// Whether it is the commit run backwards, row for row, with nothing left out and nothing merged.
  bool is_mirror = true;
  bool misses_new_rows = false;  ///< Some row that the commit wrote is gone.
};

class Reverter {
 public:
  Reverter(const TableHandle& table, const Ref& commit, const RevertOptions& options)
      : table_(table),
        log_(table.log),
        options_(options),
        after_(ResolveState(log_, commit)),
        version_(after_->version()),
        latest_(after_->is_latest() ? after_ : TableState::Load(log_)),
        action_(Format("revert version {} of {}", version_, log_.root())),
        codec_(latest_->definition().schema(), options.key),
        keys_(codec_) {}

  Stream Run() {
    RequireWritable(latest_->definition().protocol(), log_.root());
    RequireListedUser(*latest_, action_);
    FindFiles();
    if (!CountFromLog()) CompareRows();
    SettleConflicts();
    Explain();
    std::optional<Version> committed;
    if (tally_.reverted() > 0 && !options_.dry_run) {
      committed = CanSwapFiles() ? SwapFiles() : EditRows();
      log_.context().Note(Format("reverted version {} as version {}; to undo that, revert version {}",
                                 version_, *committed, *committed));
    }
    arrow::FieldVector fields;
    for (const char* name : {"num_reverted_rows", "num_conflicting_rows", "num_inserted_rows",
                             "num_updated_rows", "num_deleted_rows", "version"}) {
      fields.push_back(arrow::field(name, arrow::int64()));
    }
    ResultBuilder result(fields);
    result.Add(
        {tally_.reverted(), tally_.conflicts, tally_.inserts, tally_.updates, tally_.deletes, committed});
    return result.Finish();
  }

 private:
  [[noreturn]] void Refuse(const std::string& reason, const std::string& hint) const {
    throw Error(ErrorCode::kUnsupported, Format("cannot {}: {}", action_, reason), hint);
  }

  void FindFiles() {
    if (version_ == 0) Refuse("it created the table", "to empty the table, use DELETE");
    before_ = TableState::Load(log_, version_ - 1);
    const std::string restore = Format(
        "`upriver restore --to {}` goes back to before it, and undoes later commits too", version_ - 1);
    const auto schema_changes = SchemaChanges(before_->definition(), after_->definition());
    if (!schema_changes.empty()) Refuse("it changed the schema: " + Join(schema_changes, "; "), restore);
    const Alignment alignment(after_->definition(), latest_->definition());
    if (alignment.reinterprets_files() || std::ranges::none_of(AllColumns(alignment.target), [&](int column) {
          return alignment.Has(column);
        })) {
      Refuse("its columns were replaced since: " +
                 Join(SchemaChanges(after_->definition(), latest_->definition()), "; "),
             restore);
    }
    for (const std::string& name : options_.key) {
      if (alignment.Has(&alignment.target.Get(name) - alignment.target.fields.data())) continue;
      throw Error(ErrorCode::kInvalidArgument, Format("column {} was added after version {}", name, version_),
                  "give a key that the table had then");
    }

    const Actions actions = log_.ReadCommit(version_);
    jobs_ = actions.transactions;
    const auto changes_data = [](const auto& files) {
      return std::ranges::any_of(files, &DataFile::data_change);
    };
    if (changes_data(actions.adds) || changes_data(actions.removes)) {
      files_ = DiffFiles(*before_, *after_, FileDetail::kEverything);
      RequireFilesOfCommit();
    }
    const auto properties = PropertyChanges(before_->definition(), after_->definition());
    if (!properties.empty() && files_.empty()) {
      Refuse("it changed no rows, only that " + Join(properties, "; "), "set that back with ALTER TABLE");
    }
    for (const std::string& change : properties) {
      log_.context().Warn(
          Format("only rows are reverted; it stands that in version {} {}", version_, change));
    }
    if (files_.empty()) return;
    files_since_ = DiffFiles(*after_, *latest_, FileDetail::kEverything);
    commit_ = Comparison::InColumnsOf(log_, files_, latest_->definition());
  }

  void RequireFilesOfCommit() const {
    const std::string lost = FindLostFiles(log_, {&files_})[0];
    if (lost.empty()) return;
    throw Error(
        ErrorCode::kVersionUnavailable,
        Format("cannot {}: files that it changed were vacuumed or deleted, such as {}", action_, lost),
        "`upriver retention` shows which versions can still be read");
  }

  /// An append after which no row went away can be undone without reading it, however large it is.
  bool CountFromLog() {
    if (files_.empty()) return true;
    const auto turnover = TurnoverOf(files_);
    if (codec_.has_key() || !files_.before.files.empty() || !files_since_.before.files.empty() || !turnover ||
        !CanSwapFiles()) {
      return false;
    }
    tally_.deletes = turnover->added;
    return true;
  }

  void CompareRows() {
    commit_rows_.emplace(table_, *commit_, codec_);
    for (NetRows rows = commit_rows_->Read(); rows.Peek() != nullptr;) keys_.Add(codec_.Key(rows.Take().row));
    if (keys_.empty()) return;
    rows_since_.emplace(table_, Comparison::InColumnsOf(log_, files_since_, latest_->definition()), codec_,
                        &keys_);
    for (UndoSteps steps = Steps(); const auto step = steps.Next();) Count(*step);
  }

  UndoSteps Steps() const {
    return {log_.shared_context(), *commit_rows_, *rows_since_, options_.on_conflict};
  }

  void Count(const UndoStep& step) {
    const RowChange& edit = step.edit;
    if (edit.before && edit.after) {
      tally_.updates += edit.count;
    } else if (edit.before) {
      tally_.deletes += edit.count;
    } else {
      tally_.inserts += edit.count;
    }
    tally_.conflicts += step.conflicts;
    tally_.already_undone += step.already_undone;
    tally_.is_mirror &= step.conflicts == 0 && edit.count > 0 && edit.before.value_or(step.row) == step.row;
    tally_.misses_new_rows |= step.conflicts > 0 && edit.before;
    if (step.conflicts > 0 && tally_.listed.size() < Tally::kMostListed) {
      constexpr std::size_t kLongestKey = 200;
      tally_.listed.push_back(Format(
          "  {}: {}", Abbreviate(codec_.KeyText(step.row, log_.context().zone()), kLongestKey), step.fate));
    }
  }

  void SettleConflicts() const {
    if (tally_.conflicts == 0) return;
    const bool is_cut =
        tally_.listed.size() == Tally::kMostListed && tally_.conflicts > std::ssize(tally_.listed);
    const std::string list = Format("{} that it changed {} changed again{}:\n{}",
                                    Plural(tally_.conflicts, "row"), tally_.conflicts == 1 ? "was" : "were",
                                    is_cut ? ", among them" : "", Join(tally_.listed, "\n"));
    // With no key, nothing tells which of the old rows belongs to a new one that has been changed again.
    const bool would_duplicate = !codec_.has_key() && tally_.misses_new_rows && tally_.inserts > 0;
    const OnConflict choice = options_.on_conflict;
    if (would_duplicate && choice == OnConflict::kSkip) {
      throw Error(ErrorCode::kConflict, Format("cannot {}: {}", action_, list),
                  "skipping them needs --key, to tell which of the old rows to leave out");
    }
    if (choice == OnConflict::kFail && !options_.dry_run) {
      throw Error(
          ErrorCode::kConflict, Format("cannot {}: {}", action_, list),
          codec_.has_key()
              ? "--on-conflict skip keeps those later changes, and force overrides them"
              : "with --key, changes to other columns of a row are no conflict; see also --on-conflict");
    }
    const char* verb = choice == OnConflict::kFail   ? "would fail"
                       : choice == OnConflict::kSkip ? "skips conflicts"
                                                     : "overrides conflicts";
    log_.context().Warn(Format("the revert of version {} {}; {}", version_, verb, list));
    if (would_duplicate && choice == OnConflict::kForce) {
      log_.context().Warn(
          "with no key, a row that was changed again stays, beside the old row that comes back");
    }
  }

  void Explain() const {
    const Context& context = log_.context();
    if (tally_.already_undone > 0) {
      context.Note(
          Format("later commits have already undone the change to {}", Plural(tally_.already_undone, "row")));
    } else if (tally_.reverted() + tally_.conflicts == 0) {
      const bool lost_columns = commit_ && !commit_->after.DroppedColumns().empty();
      context.Note(Format("version {} changed no rows{}", version_,
                          lost_columns ? ", unless in columns that were dropped since" : ""));
    }
    if (tally_.reverted() == 0) return context.Note("there is nothing to commit");
    if (!codec_.has_key() && tally_.inserts > tally_.deletes && !files_since_.before.files.empty()) {
      context.Warn(
          "with no key, a deleted row that came back since and then changed is not seen, and is inserted "
          "again");
    }
    if (options_.dry_run) context.Note("dry run: nothing was committed");
    for (const AppTransaction& job : jobs_) {
      context.Warn(Format("version {} is batch {} of the job '{}', which will not resend it", version_,
                          job.version, job.app_id));
    }
  }

  /// Whether putting the commit's old files in place of its new ones gives the same table, and the same
  /// change feed, as editing rows would.
  bool CanSwapFiles() const {
    const TableDefinition& now = latest_->definition();
    for (const StatePtr& then : {before_, after_}) {
      if (then->definition().metadata() != now.metadata() ||
          then->definition().protocol() != now.protocol()) {
        return false;
      }
    }
    if (!tally_.is_mirror || (now.records_changes() && !commit_->rows.is_one_sided())) return false;
    // Rows that the commit brought out from under a deletion vector can only be hidden again by an edit.
    const auto is_part = [](const FileRead& read) { return read.only_rows.has_value(); };
    if (now.preserves_row_ids() && std::ranges::any_of(commit_->rows.after.reads, is_part)) return false;
    std::unordered_set<std::string> touched;
    for (const VersionFiles* side : {&files_since_.before, &files_since_.after}) {
      for (const DataFile& file : side->files) touched.insert(PathKey(file));
    }
    const auto is_touched = [&](const DataFile& file) { return touched.contains(PathKey(file)); };
    return std::ranges::none_of(files_.before.files, is_touched) &&
           std::ranges::none_of(files_.after.files, is_touched);
  }

  Version SwapFiles() const {
    Transaction transaction(log_, latest_);
    transaction.ReadWholeTable();
    transaction.ForbidRetry();
    if (!files_.before.files.empty()) {
      RequireNoVacuum(*latest_, action_);
      RequireFilesOfCommit();
    }
    // Under row tracking an old file would take its rows' commit versions back with it, so they are copied.
    std::vector<DataFile> removed = files_.after.files;
    std::vector<DataFile> added = files_.before.files;
    if (latest_->definition().preserves_row_ids()) {
      removed.clear();
      for (const FileRead& read : commit_->rows.after.reads) removed.push_back(read.file);
      added = CopyRowsWithIds(table_, commit_->rows);
    }
    EditCounts counts;
    for (const DataFile& file : removed) {
      transaction.Remove(file);
      ++counts.removed_files;
      counts.removed_bytes += file.size_bytes;
    }
    for (DataFile& file : added) {
      ++counts.added_files;
      counts.added_bytes += file.size_bytes;
      file.data_change = true;
      transaction.Add(std::move(file));
    }
    if (const auto turnover = TurnoverOf(files_)) {
      counts.copied_rows = std::max<std::int64_t>(turnover->removed - tally_.inserts - tally_.updates, 0);
    }
    return Commit(transaction, counts);
  }

  Version EditRows() const {
    Transaction transaction(log_, latest_);
    UndoSteps steps = Steps();
    const EditCounts counts = EditByValue(table_, transaction, codec_, keys_, files_.before.files,
                                          [&]() -> std::optional<RowChange> {
                                            while (auto step = steps.Next()) {
                                              if (step->edit.count > 0) return std::move(step->edit);
                                            }
                                            return std::nullopt;
                                          });
    return Commit(transaction, counts);
  }

  Version Commit(Transaction& transaction, const EditCounts& counts) const {
    constexpr std::array kChoices = {"fail", "skip", "force"};
    Operation operation{.name = "REVERT", .metrics = counts.FileMetrics()};
    operation.parameters.Add("version", version_)
        .Add("key", ListJson(options_.key))
        .Add("onConflict", kChoices[static_cast<int>(options_.on_conflict)]);
    operation.metrics.insert(operation.metrics.begin(), {{"numInsertedRows", tally_.inserts},
                                                         {"numUpdatedRows", tally_.updates},
                                                         {"numDeletedRows", tally_.deletes},
                                                         {"numConflictingRows", tally_.conflicts}});
    return transaction.Commit(operation);
  }

  const TableHandle& table_;
  const DeltaLog& log_;
  const RevertOptions& options_;
  StatePtr before_;
  StatePtr after_;
  Version version_;
  StatePtr latest_;
  std::string action_;
  RowCodec codec_;
  std::vector<AppTransaction> jobs_;
  // What the commit did, and what has happened since.
  FileDiff files_;
  FileDiff files_since_;
  std::optional<Comparison> commit_;
  std::optional<RowDiff> commit_rows_;
  std::optional<RowDiff> rows_since_;
  KeySelection keys_;
  Tally tally_;
};

}  // namespace

Stream Revert(const TableHandle& table, const Ref& commit, const RevertOptions& options) {
  if (!options.dry_run) table.log.context().RequireWritable("revert a commit of " + table.log.root());
  return Reverter(table, commit, options).Run();
}

}  // namespace upriver
