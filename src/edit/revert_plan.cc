#include "edit/revert_plan.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <unordered_set>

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
// A revert is a three-way merge, whose base is the table just after the commit. It finds what the commit
// changed, and what has changed under the same keys since, and `UndoSteps` holds one against the other. Where
// no later commit has touched the commit's files, putting its old files back gives the same table without
// writing a row.
class RevertWork {
 public:
  RevertWork(const TableHandle& table, const Ref& commit, RevertOptions options)
      : table_(table),
        options_(std::move(options)),
        after_(ResolveState(table_, commit)),
        version_(after_->version()),
        latest_(table.IsLatest(*after_) ? after_ : table_.Latest()),
        action_(Format("revert version {} of {}", version_, table_.root())),
        codec_(latest_->definition().schema(), options_.key),
        keys_(codec_) {}

  RevertPlan Plan() {
    RequireWritable(latest_->definition().protocol(), table_.root());
    RequireListedUser(*latest_, action_);
    FindFiles();
    if (!CountFromLog()) CompareRows();
    plan_.version = version_;
    plan_.has_key = codec_.has_key();
    plan_.lost_columns = commit_ && !commit_->after.DroppedColumns().empty();
    plan_.rows_left_since = !files_since_.before.files.empty();
    return plan_;
  }

  Version Apply() const { return CanSwapFiles() ? SwapFiles() : EditRows(); }

 private:
  [[noreturn]] void Refuse(const std::string& reason, const std::string& hint) const {
    throw Error(ErrorCode::kUnsupported, Format("cannot {}: {}", action_, reason), hint);
  }

  void FindFiles() {
    if (version_ == 0) Refuse("it created the table", "to empty the table, use DELETE");
    before_ = table_.At(version_ - 1);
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

    const Actions actions = table_.log().ReadCommit(version_);
    plan_.jobs = actions.transactions;
    const auto changes_data = [](const auto& files) {
      return std::ranges::any_of(files, &DataFile::data_change);
    };
    if (changes_data(actions.adds) || changes_data(actions.removes)) {
      files_ = DiffFiles(table_, *before_, *after_, FileDetail::kEverything);
      RequireFilesOfCommit();
    }
    const auto properties = PropertyChanges(before_->definition(), after_->definition());
    if (!properties.empty() && files_.empty()) {
      Refuse("it changed no rows, only that " + Join(properties, "; "), "set that back with ALTER TABLE");
    }
    plan_.property_changes = properties;
    if (files_.empty()) return;
    files_since_ = DiffFiles(table_, *after_, *latest_, FileDetail::kEverything);
    commit_ = Comparison::InColumnsOf(table_, files_, latest_->definition());
  }

  void RequireFilesOfCommit() const {
    const std::string lost = FindLostFiles(table_, {&files_})[0];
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
    plan_.deletes = turnover->added;
    return true;
  }

  void CompareRows() {
    commit_rows_.emplace(table_, *commit_, codec_);
    for (NetRows rows = commit_rows_->Read(); rows.Peek() != nullptr;) keys_.Add(codec_.Key(rows.Take().row));
    if (keys_.empty()) return;
    rows_since_.emplace(table_, Comparison::InColumnsOf(table_, files_since_, latest_->definition()), codec_,
                        &keys_);
    for (UndoSteps steps = Steps(); const auto step = steps.Next();) Count(*step);
  }

  UndoSteps Steps() const {
    return {table_.shared_context(), *commit_rows_, *rows_since_, options_.on_conflict};
  }

  void Count(const UndoStep& step) {
    const RowChange& edit = step.edit;
    if (edit.before && edit.after) {
      plan_.updates += edit.count;
    } else if (edit.before) {
      plan_.deletes += edit.count;
    } else {
      plan_.inserts += edit.count;
    }
    plan_.conflicts += step.conflicts;
    plan_.already_undone += step.already_undone;
    is_mirror_ &= step.conflicts == 0 && edit.count > 0 && edit.before.value_or(step.row) == step.row;
    plan_.misses_new_rows |= step.conflicts > 0 && edit.before;
    if (step.conflicts > 0 && plan_.listed.size() < RevertPlan::kMostListed) {
      constexpr std::size_t kLongestKey = 200;
      plan_.listed.push_back(
          {Abbreviate(codec_.KeyText(step.row, table_.context().zone()), kLongestKey), step.fate});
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
    if (!is_mirror_ || (now.records_changes() && !commit_->rows.is_one_sided())) return false;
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
    Transaction transaction(table_, latest_);
    transaction.ReadWholeTable();
    transaction.ForbidRetry();
    if (!files_.before.files.empty()) {
      RequireNoVacuum(table_, *latest_, action_);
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
      counts.copied_rows = std::max<std::int64_t>(turnover->removed - plan_.inserts - plan_.updates, 0);
    }
    return Commit(transaction, counts);
  }

  Version EditRows() const {
    Transaction transaction(table_, latest_);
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
    operation.metrics.insert(operation.metrics.begin(), {{"numInsertedRows", plan_.inserts},
                                                         {"numUpdatedRows", plan_.updates},
                                                         {"numDeletedRows", plan_.deletes},
                                                         {"numConflictingRows", plan_.conflicts}});
    return transaction.Commit(operation);
  }

  const TableHandle table_;
  const RevertOptions options_;
  StatePtr before_;
  StatePtr after_;
  Version version_;
  StatePtr latest_;
  std::string action_;
  RowCodec codec_;

  // What the commit did, and what has happened since.
  FileDiff files_;
  FileDiff files_since_;
  std::optional<Comparison> commit_;
  std::optional<RowDiff> commit_rows_;
  std::optional<RowDiff> rows_since_;
  KeySelection keys_;
  RevertPlan plan_;
  /// Whether it is the commit run backwards, row for row, with nothing left out and nothing merged.
  bool is_mirror_ = true;
};

RevertPlan PlanRevert(const TableHandle& table, const Ref& commit, const RevertOptions& options) {
  const auto work = std::make_shared<RevertWork>(table, commit, options);
  RevertPlan plan = work->Plan();
  plan.work = work;
  return plan;
}

Version Apply(const RevertPlan& plan) { return plan.work->Apply(); }

}  // namespace upriver
