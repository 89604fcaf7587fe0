#include "edit/revert_plan.h"

#include <algorithm>

#include "base/text.h"
#include "compare/commit_walk.h"
#include "compare/definition_diff.h"
#include "edit/earlier_reverts.h"
#include "edit/file_swap.h"
#include "retention/guards.h"
#include "retention/offline.h"
#include "table/branch_record.h"
#include "table/row_key.h"
#include "write/write_gate.h"

namespace upriver {

// The history from the first bad commit to the latest version is cut into steps: each bad commit, each
// earlier revert of one, and each stretch between those. `RowUndo` works out from the steps which rows to
// change. If it can, `FileSwap` then makes the same change without writing a row.
class RevertWork {
 public:
  RevertWork(const TableHandle& table, std::set<Version> versions, RevertOptions options,
             std::unique_ptr<RevertWorkers> workers)
      : table_(table),
        bad_(std::move(versions)),
        options_(std::move(options)),
        latest_(table_.Latest()),
        listing_(table_.log().ListTable(ListDetail::kTimes)),
        swap_(table_, latest_),
        workers_(std::move(workers)) {
    options_.key = KeyOr(table_.context(), latest_->definition(), options_.key);
  }

  RevertPlan Plan(RevertDetail detail) {
    for (const Version version : bad_) {
      if (version < 0 || version > latest_->version()) ThrowNoSegment(table_.log(), listing_, version);
    }
    RequireChangeable(table_, latest_->definition().protocol(), options_.dry_run);
    if (!bad_.empty()) RequireListedUser(*latest_, Action(bad_));
    plan_.base = latest_;
    plan_.has_key = !options_.key.empty();
    reverts_ = FindEarlierReverts(table_, listing_, latest_->version(), bad_);
    plan_.versions = bad_;
    for (const RevertRecord& revert : reverts_) {
      if (revert.Covers(table_, *latest_, options_)) LeaveOutUndone(revert);
    }
    if (!plan_.versions.empty()) CutIntoSteps();
    if (detail == RevertDetail::kRows || !CountFromLog()) CompareRows();
    return plan_;
  }

  const RowUndo& rows() const { return *workers_->rows(); }

  Stream Conflicts() const {
    if (has_compared_) return workers_->Conflicts();
    return RowUndo(table_, latest_->definition().schema(), {}, {.key = options_.key}).Conflicts();
  }

  StagedCommit Stage() const {
    StagedCommit commit{std::make_unique<Transaction>(table_, latest_),
                        RevertOperation(plan_.versions, options_, table_.context().zone())};
    const FileDiff net = swap_.Net();
    EditCounts edited;
    if (plan_.counts.is_mirror && swap_.IsPossible()) {
      if (!net.before.files.empty()) {
        RequireNoVacuum(table_, *latest_, Action(plan_.versions));
        RequireFilesOf(plan_.versions, net);
        RequireOnline(table_, net.before.files, Action(plan_.versions));
      }
      edited = swap_.Apply(*commit.transaction, *workers_);
      if (const auto turnover = TurnoverOf(net)) {
        edited.copied_rows =
            std::max<std::int64_t>(turnover->removed - plan_.counts.inserts - plan_.counts.updates, 0);
      }
    } else {
      edited = workers_->Apply(*commit.transaction, net.before.files);
    }
    commit.operation.metrics = plan_.counts.MetricsWith(edited);
    commit.operation.metrics.emplace_back("numConflictingRows", plan_.counts.conflicts);
    return commit;
  }

 private:
  std::string Action(const std::set<Version>& versions) const {
    return Format("revert {} of {}", VersionsText(versions), table_.root());
  }

  [[noreturn]] void Refuse(Version version, const std::string& reason, const std::string& hint) const {
    throw Error(ErrorCode::kUnsupported, Format("cannot {}: {}", Action({version}), reason), hint);
  }

  StatePtr At(Version version) const {
    if (version == latest_->version()) return latest_;
    return reached_ && reached_->version() == version ? reached_ : table_.At(listing_, version);
  }

  void LeaveOutUndone(const RevertRecord& revert) {
    std::set<Version> undone;
    for (const Version version : revert.undid) {
      if (plan_.versions.erase(version) == 0) continue;
      plan_.undone_by[version] = revert.version;
      undone.insert(version);
    }
    if (undone.empty() || !revert.forced_without_key) return;
    const std::string doubt =
        Format("version {} forced a revert without a key, so damaged rows that had changed again may remain",
               revert.version);
    const std::string way_out =
        Format("revert version {} without a key, and then {} with one", revert.version, VersionsText(undone));
    if (plan_.has_key)
      throw Error(ErrorCode::kConflict, Format("cannot {}: {}", Action(undone), doubt), way_out);
    table_.context().Warn(Format("{}; to be rid of them, {}", doubt, way_out));
  }

  void CutIntoSteps() {
    std::map<Version, const RevertRecord*> marks;
    for (const Version version : bad_) marks[version] = nullptr;
    for (const RevertRecord& revert : reverts_) marks[revert.version] = &revert;
    ProgressMeter progress(table_.context(), "reading commits", std::ssize(marks));
    for (const auto& [version, revert] : marks) {
      if (revert == nullptr) AddBadCommit(version);
      if (revert != nullptr && reached_) AddEarlierRevert(*revert);
      progress.Advance();
    }
    if (reached_) KeepUpTo(latest_);
    if (steps_.empty() && !plan_.property_changes.empty()) {
      std::vector<std::string> changes;
      for (const auto& [version, change] : plan_.property_changes) changes.push_back(change);
      Refuse(plan_.property_changes[0].first, "it changed no rows, only that " + Join(changes, "; "),
             "set that back with ALTER TABLE");
    }
  }

  void AddBadCommit(Version version) {
    const StatePtr after = At(version);
    if (version == 0) Refuse(version, "it created the table", "leave it out; to empty the table, use DELETE");
    const StatePtr before = At(version - 1);
    const bool is_undone = plan_.undone_by.contains(version);
    const Actions actions = table_.log().ReadCommit(version);
    const bool is_merge = actions.info && actions.info->operation == kMergeOperation;
    RequireSameColumns(version, before->definition(), after->definition(), is_merge);
    if (!is_undone) {
      for (const AppTransaction& job : actions.transactions) {
        if (!IsBranchMark(job.app_id)) plan_.jobs.emplace_back(version, job);
      }
      for (const std::string& change : SchemaChanges(before->definition(), after->definition()))
        plan_.property_changes.emplace_back(version, change);
      for (const std::string& change : PropertyChanges(before->definition(), after->definition()))
        plan_.property_changes.emplace_back(version, change);
    }
    const auto changes_data = [](const auto& files) {
      return std::ranges::any_of(files, &DataFile::data_change);
    };
    if (!changes_data(actions.adds) && !changes_data(actions.removes)) return;
    FileDiff files = DiffFiles(table_, *before, *after, FileDetail::kEverything);
    if (files.empty() || (is_undone && !FindLostFiles(table_, {&files})[0].empty())) return;
    RequireFilesOf({version}, files);

    if (reached_) KeepUpTo(before);
    swap_.AddBad(files);
    steps_.emplace_back(std::move(files), StepRole{.bad = version, .is_undone = is_undone});
    reached_ = after;
  }

  void AddEarlierRevert(const RevertRecord& revert) {
    KeepUpTo(At(revert.version - 1));
    const int step = static_cast<int>(steps_.size());
    KeepUpTo(At(revert.version));
    if (step == std::ssize(steps_)) return;
    steps_[step].second.reach = revert.ReachFor(reached_->definition(), latest_->definition(), options_.key);
    for (auto& [files, role] : steps_) {
      if (role.bad && revert.undid.contains(*role.bad)) role.reverts.push_back(step);
    }
  }

  /// Adds the commits from the last step up to this version, as one step that stays.
  void KeepUpTo(const StatePtr& state) {
    if (state->version() == reached_->version()) return;
    FileDiff files = DiffFiles(table_, *reached_, *state, FileDetail::kEverything);
    plan_.rows_left_since |= !files.before.files.empty();
    swap_.AddOther(files);
    steps_.emplace_back(std::move(files), StepRole());
    reached_ = state;
  }

  /// A merge brings columns along with its rows, and its rows can be undone while the columns stand.
  void RequireSameColumns(Version version, const TableDefinition& before, const TableDefinition& after,
                          bool is_merge) {
    const std::string restore =
        Format("`upriver restore --to {}` goes back to before it, and undoes later commits too", version - 1);
    const auto schema_changes = SchemaChanges(before, after);
    const bool keeps_files = is_merge && !Alignment(before, after).reinterprets_files() &&
                             before.partition_fields().size() == after.partition_fields().size();
    if (!schema_changes.empty() && !keeps_files)
      Refuse(version, "it changed the schema: " + Join(schema_changes, "; "), restore);
    const Alignment alignment(after, latest_->definition());
    const auto is_kept = [&](int column) { return alignment.Has(column); };
    if (alignment.reinterprets_files() || std::ranges::none_of(AllColumns(alignment.target), is_kept)) {
      Refuse(version,
             "its columns were replaced since: " + Join(SchemaChanges(after, latest_->definition()), "; "),
             restore);
    }
    alignment.RequireKey(options_.key, version);
    plan_.lost_columns |= !alignment.DroppedColumns().empty();
  }

  void RequireFilesOf(const std::set<Version>& versions, const FileDiff& files) const {
    const std::string lost = FindLostFiles(table_, {&files})[0];
    if (lost.empty()) return;
    throw Error(ErrorCode::kVersionUnavailable,
                Format("cannot {}: files that it changed were vacuumed or deleted, such as {}",
                       Action(versions), lost),
                "`upriver retention` shows which versions can still be read" +
                    UndeleteHint(table_.store(), lost, files.before.version));
  }

  /// Appends after which no row went away can be undone without reading them, however large they are.
  bool CountFromLog() {
    const bool is_whole = options_.where.empty() && options_.columns.empty() && reverts_.empty();
    if (steps_.empty() || plan_.has_key || !is_whole || plan_.rows_left_since) return false;
    const FileDiff net = swap_.Net();
    const auto turnover = TurnoverOf(net);
    if (!net.before.files.empty() || !turnover || !swap_.IsPossible()) return false;
    plan_.counts.deletes = turnover->added;
    return true;
  }

  void CompareRows() {
    // A table with nothing to undo need not have the columns that the options name.
    if (plan_.versions.empty()) options_ = {};
    std::vector<UndoStep> steps;
    for (auto& [files, role] : steps_)
      steps.push_back({Comparison::InColumnsOf(table_, std::move(files), latest_->definition()), role});
    plan_.counts = workers_->Compare(*latest_, steps,
                                     {.key = options_.key,
                                      .where = options_.where,
                                      .columns = options_.columns,
                                      .on_conflict = options_.on_conflict,
                                      .allows_duplicates = bad_.size() > 1});
    has_compared_ = true;
  }

  const TableHandle table_;
  std::set<Version> bad_;
  RevertOptions options_;
  StatePtr latest_;
  LogListing listing_;
  std::vector<RevertRecord> reverts_;

  std::vector<std::pair<FileDiff, StepRole>> steps_;
  StatePtr reached_;  ///< The version at which the last step ends.
  FileSwap swap_;
  std::unique_ptr<RevertWorkers> workers_;
  bool has_compared_ = false;
  RevertPlan plan_;
};

RevertPlan PlanRevert(const TableHandle& table, const std::set<Version>& versions,
                      const RevertOptions& options, std::unique_ptr<RevertWorkers> workers,
                      RevertDetail detail) {
  const auto work = std::make_shared<RevertWork>(table, versions, options, std::move(workers));
  RevertPlan plan = work->Plan(detail);
  plan.work = work;
  return plan;
}

const RowUndo& RowsOf(const RevertPlan& plan) { return plan.work->rows(); }

Stream ConflictsOf(const RevertPlan& plan) { return plan.work->Conflicts(); }

StagedCommit Stage(const RevertPlan& plan) { return plan.work->Stage(); }

}  // namespace upriver
