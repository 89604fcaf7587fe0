#include "ops/branch/merge_plan.h"

#include <algorithm>

#include "base/text.h"
#include "edit/file_editor.h"
#include "ops/branch/merge_definition.h"
#include "ops/branch/merge_fit.h"
#include "protocol/clustering.h"
#include "table/row_key.h"
#include "write/definition_change.h"
#include "write/identity.h"
#include "write/stored_expressions.h"
#include "write/write_gate.h"

// The idea. To merge is to undo a step that never happened: the one from the branch's head back to the base.
// What the parent has done since the base is the step that stays. So `RowUndo` makes the same three-way merge
// as for a revert. If that comes to exactly the branch's changes, and the parent has left those files alone,
// the parent takes the branch's files as they are.

namespace upriver {
namespace {

[[noreturn]] void ThrowCannotMerge(const Branch& branch, const std::vector<std::string>& reasons) {
  throw Error(ErrorCode::kConflict,
              Format("cannot merge the branch '{}' of {}: {}", branch.record.name, branch.parent.root(),
                     Join(reasons, "; ")),
              "make the two sides agree with ALTER TABLE; between two properties, names or comments, "
              "--on-conflict can choose");
}

/// Whether a commit of the range may have replaced a row with another.
bool MayUpdate(const TableHandle& table, Version first, Version last) {
  const auto changes_data = [](const auto& files) {
    return std::ranges::any_of(files, &DataFile::data_change);
  };
  for (Version version = first; version <= last; ++version) {
    if (!table.log().StatCommit(version)) return true;
    const Actions commit = table.log().ReadCommit(version);
    const std::string operation = commit.info ? commit.info->operation.value_or("") : "";
    if (operation == kMergeOperation ||
        (changes_data(commit.adds) && changes_data(commit.removes) && operation != "DELETE"))
      return true;
  }
  return false;
}

/// Whether a side has gained more than `rows` rows, the new forms of updated ones included.
bool GainsMoreThan(const TableHandle& table, const Comparison& side, std::int64_t rows) {
  const RowDiff diff(table, side, RowCodec(side.schema(), {}));
  for (NetRows net = diff.Read(); rows >= 0 && net.Peek() != nullptr;)
    rows -= std::max<std::int64_t>(net.Take().count, 0);
  return rows < 0;
}

class BranchMergePlanner {
 public:
  BranchMergePlanner(const Branch& branch, const MergeOptions& options)
      : options_(options),
        context_(branch.parent.context()),
        plan_{.branch = branch, .parent = branch.parent.Latest(), .head = branch.table.Latest()} {}

  MergePlan Plan() {
    const Branch& branch = plan_.branch;
    RequireChangeable(branch.parent, parent().protocol(), options_.dry_run);
    RequireChangeable(branch.table, head().protocol(), options_.dry_run);
    plan_.progress = FindProgress(branch, *plan_.parent, *plan_.head);
    plan_.definition = plan_.parent->shared_definition();
    if (plan_.has_news()) {
      const MergeBase kept = OpenBase(branch, plan_.progress.base);
      base_ = kept.state;
      plan_.memory = kept.memory;
      sides_.emplace(branch, kept, plan_.parent, plan_.head);
      MergeDefinition();
      MergeRecords();
    }
    plan_.key = KeyOr(context_, merged(), options_.key);
    plan_.rows = std::make_shared<RowUndo>(branch.parent, merged().schema(), std::vector<UndoStep>(),
                                           UndoScope{.key = plan_.key});
    if (!plan_.has_news()) return plan_;
    if (!KeepsLayout(parent(), merged())) {
      ReplaceFiles();
    } else if (sides_->branch_has_changed_files() || Alignment(base(), head()).revives_column) {
      MergeRows();
    }
    return plan_;
  }

 private:
  const TableDefinition& base() const { return base_->definition(); }
  const TableDefinition& parent() const { return plan_.parent->definition(); }
  const TableDefinition& head() const { return plan_.head->definition(); }
  const TableDefinition& merged() const { return *plan_.definition; }

  DefinitionPtr Twinned(const StatePtr& state) const {
    return WithTwins(state->shared_definition(), plan_.memory.twins);
  }

  void MergeDefinition() {
    MergedDefinition result = MergeDefinitions(Twinned(base_), plan_.parent->shared_definition(),
                                               Twinned(plan_.head), options_.on_conflict);
    plan_.memory.twins.merge(result.twins);
    if (!result.conflicts.empty()) ThrowCannotMerge(plan_.branch, result.conflicts);
    for (const std::string& conflict : result.settled) {
      plan_.warnings.push_back(Format("{}; the {}'s side is kept", conflict,
                                      options_.on_conflict == OnConflict::kForce ? "branch" : "table"));
    }
    plan_.definition = result.definition;
    if (sides_->parent_has_changed_files()) {
      for (const std::string& name : Alignment(parent(), merged()).DroppedColumns())
        plan_.warnings.push_back(
            Format("the branch has dropped the column {}, so what the table has written to it since goes too",
                   name));
    }
    if (plan_.definition == plan_.parent->shared_definition()) return;
    try {
      RequireEvaluable(merged(), Queries(plan_.branch.parent));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      ThrowCannotMerge(plan_.branch,
                       {Format("one side's expression does not fit the other's columns: {}", error.what())});
    }
  }

  /// The domains, such as the clustering, and the jobs' last batches.
  void MergeRecords() {
    const Properties was = base_->Domains(context_);
    const Properties own = plan_.parent->Domains(context_);
    const Properties wanted = plan_.head->Domains(context_);
    Properties all = was;
    all.insert(wanted.begin(), wanted.end());
    for (const auto& entry : all) {
      const std::string& name = entry.first;
      const std::string value = PropertyOr(wanted, name, "");
      if (name == kRowTrackingDomain || value == PropertyOr(was, name, "") ||
          value == PropertyOr(own, name, ""))
        continue;
      const bool is_conflict = PropertyOr(own, name, "") != PropertyOr(was, name, "");
      if (is_conflict && options_.on_conflict == OnConflict::kFail)
        ThrowCannotMerge(plan_.branch, {"both sides changed " + name});
      if (is_conflict && options_.on_conflict == OnConflict::kSkip) continue;
      plan_.domains.push_back({name, wanted.contains(name) ? value : "{}", !wanted.contains(name)});
    }
    RequireClusteringColumns(parent(), own);
    RequireClusteringColumns(head(), wanted);
    const auto earlier = base_->Transactions(context_);
    const auto committed = plan_.parent->Transactions(context_);
    for (const auto& [app_id, job] : plan_.head->Transactions(context_)) {
      const auto has_it = [&](const auto& jobs) {
        return jobs.contains(app_id) && jobs.at(app_id).version >= job.version;
      };
      if (!has_it(earlier) && !has_it(committed)) plan_.batches.push_back(job);
    }
  }

  /// If the merged table is clustered as this side chose since the base, it must have those columns.
  void RequireClusteringColumns(const TableDefinition& side, const Properties& domains) const {
    const std::string chosen = PropertyOr(domains, kClusteringDomain, "");
    std::string result = PropertyOr(plan_.parent->Domains(context_), kClusteringDomain, "");
    for (const Domain& domain : plan_.domains) {
      if (domain.name == kClusteringDomain) result = domain.configuration;
    }
    if (chosen != result || chosen == PropertyOr(base_->Domains(context_), kClusteringDomain, "")) return;
    if (ClusteringColumns(merged(), domains).size() == ClusteringColumns(side, domains).size()) return;
    ThrowCannotMerge(plan_.branch, {"one side clusters by a column that the other dropped, or added too"});
  }

  /// Whether a side holds other rows than the base, and has not just moved them between files. `from_base`
  /// leads to that side's columns.
  bool ChangesRows(FileDiff files, const Alignment& from_base) const {
    if (files.empty()) return false;
    const auto turnover = TurnoverOf(files);
    if (!from_base.clashes.empty() || (turnover && turnover->added != turnover->removed)) return true;
    const TableHandle& table = plan_.branch.parent;
    const Alignment as_it_is(*files.after.definition, *files.after.definition);
    const Comparison rows{CandidateRows(table, std::move(files), from_base.revives_column), from_base,
                          as_it_is};
    const RowDiff diff(table, rows, RowCodec(rows.schema(), {}));
    return diff.Read().Peek() != nullptr;
  }

  void WarnOfDroppedColumns(const Alignment& from_head) {
    for (const std::string& name : from_head.DroppedColumns())
      plan_.warnings.push_back(
          Format("the table has dropped the column {}, so the branch's values of it are left out", name));
  }

  /// The branch has a layout that the parent's files do not fit, so only its own rows can be the table.
  void ReplaceFiles() {
    const TableHandle& table = plan_.branch.parent;
    const Alignment to_parent(*Twinned(base_), parent());
    const Alignment from_head(*Twinned(plan_.head), merged());
    if (!from_head.clashes.empty() || ChangesRows(sides_->ParentChanges(to_parent.revives_column), to_parent))
      ThrowCannotMerge(
          plan_.branch,
          {"the branch changed the partitioning or replaced columns, and the table has changed its rows"});
    WarnOfDroppedColumns(from_head);
    const auto count = [&](const std::vector<DataFile>& files) {
      std::int64_t rows = 0;
      for (const DataFile& file : files) rows += table.files().CountStoredRows(file) - file.deleted_rows();
      return rows;
    };
    plan_.replaces_files = true;
    if (CanTakeFiles()) plan_.adoption = sides_->PlanReplacement();
    if (plan_.adoption && !HoldsRowIds(*plan_.adoption)) {
      plan_.counts = {.inserts = count(plan_.adoption->readable_adds),
                      .deletes = count(plan_.adoption->removes)};
      return;
    }
    plan_.adoption.reset();
    const VersionFiles theirs = sides_->FilesOfBranch();
    VersionRows rows{theirs.version, theirs.definition};
    for (const DataFile& file : theirs.files) rows.reads.push_back({file});
    std::vector<DataFile> own = plan_.parent->Files(context_, FileDetail::kEverything).ToVector();
    plan_.counts = {.inserts = count(theirs.files), .deletes = count(own)};
    plan_.rewrite = TableRewrite{std::move(own), from_head.Apply(rows.Source(table))};
  }

  /// Row ids and versions that the branch stored in a file mean nothing in the parent.
  bool HoldsRowIds(const FileAdoption& adoption) const {
    const std::vector<Field> hidden = RowIdFields(head());
    if (hidden.empty() && !parent().preserves_row_ids()) return false;
    if (hidden.empty()) return !adoption.removes.empty();
    return parent().preserves_row_ids() && std::ranges::any_of(adoption.written, [&](const DataFile& file) {
             return plan_.branch.parent.files().Open(file).Schema().Find(hidden[0].name) != nullptr;
           });
  }

  /// As far as the columns go.
  bool CanTakeFiles() const {
    const bool both_added_columns =
        MaxColumnId(head()) > MaxColumnId(base()) && MaxColumnId(parent()) > MaxColumnId(base());
    return !both_added_columns && StoresAlike(head(), merged());
  }

  std::optional<FileAdoption> PossibleAdoption() const {
    if (!CanTakeFiles()) return std::nullopt;
    std::optional<FileAdoption> adoption = sides_->PlanAdoption();
    if (!adoption || HoldsRowIds(*adoption)) return std::nullopt;
    // A compaction on the branch would look like a removal.
    if (IsEnabled(parent().properties(), kAppendOnly) && !adoption->removes.empty()) return std::nullopt;
    return adoption;
  }

  /// The values of each identity column that the parent has issued since the base. Those of a key stay, and
  /// conflict.
  std::vector<IssuedTwice> IdsIssuedTwice() const {
    std::vector<IssuedTwice> ranges;
    for (const Field& field : merged().schema().fields) {
      if (!IsIdentity(field)) continue;
      const std::string stored = merged().PhysicalName(field);
      const bool was_renumbered = plan_.memory.renumbered.contains(stored);
      if (std::ranges::any_of(plan_.key,
                              [&](const std::string& name) { return EqualsIgnoreCase(name, field.name); })) {
        if (!was_renumbered) continue;
        throw Error(ErrorCode::kInvalidArgument,
                    Format("{} cannot be the key: an earlier merge gave rows of the branch new values of it",
                           field.name),
                    "give other columns that identify a row");
      }
      const auto mark_in = [&](const TableDefinition& side) -> std::optional<std::int64_t> {
        for (const Field& own : side.schema().fields) {
          if (side.PhysicalName(own) == stored) return own.Number(kIdentityMarkKey);
        }
        return std::nullopt;
      };
      const auto from = was_renumbered ? std::nullopt : mark_in(base());
      const auto to = mark_in(parent());
      if (!to || to == from) continue;
      const std::int64_t step = field.Number(kIdentityStepKey).value_or(1);
      const std::int64_t first =
          from ? *from + (step > 0 ? 1 : -1) : field.Number(kIdentityStartKey).value_or(1);
      ranges.push_back({field.name, std::min(first, *to), std::max(first, *to)});
    }
    return ranges;
  }

  void MergeRows() {
    const TableHandle& table = plan_.branch.parent;
    const Alignment from_base(*Twinned(base_), merged());
    const Alignment from_head(*Twinned(plan_.head), merged());
    const Alignment to_head(base(), head());
    // A file that two versions share gives them different rows if a column has come back.
    const bool revives = to_head.revives_column;
    if (!from_head.clashes.empty() || !from_base.clashes.empty()) {
      if (!ChangesRows(sides_->BranchChanges(revives), to_head)) return;
      ThrowCannotMerge(plan_.branch,
                       {"the table changed the type of a column, and the branch has changed its rows"});
    }
    from_base.RequireKey(plan_.key, plan_.branch.record.parent_version);
    WarnOfDroppedColumns(from_head);
    const bool differs = revives || Alignment(*Twinned(base_), parent()).revives_column;
    const std::vector<IssuedTwice> issued_twice = IdsIssuedTwice();
    FileDiff theirs = sides_->BranchChanges(revives);
    if (!differs) plan_.adoption = PossibleAdoption();
    if (KeepsLayout(head(), merged())) plan_.origins = theirs.after.files;
    const auto turnover = TurnoverOf(theirs);
    if (plan_.adoption && issued_twice.empty() && theirs.before.files.empty() && turnover &&
        !sides_->parent_has_changed_files()) {
      plan_.counts.inserts = turnover->added;
      return;
    }

    FileDiff ours = sides_->ParentChanges(differs);
    ours.after.definition = plan_.definition;
    std::swap(theirs.before, theirs.after);
    const std::vector<UndoStep> steps = {
        {{CandidateRows(table, std::move(theirs), revives), from_head, from_base},
         {.bad = plan_.head->version()}},
        {{CandidateRows(table, std::move(ours), differs), from_base, Alignment(merged(), merged())}, {}}};
    plan_.rows = std::make_shared<RowUndo>(table, merged().schema(), steps,
                                           UndoScope{.key = plan_.key,
                                                     .on_conflict = options_.on_conflict,
                                                     .is_merge = true,
                                                     .issued_twice = issued_twice});
    if (plan_.key.empty()) JudgeSharedRemovals(steps[1].rows);
    plan_.counts = plan_.rows->counts();
    if (!plan_.counts.is_mirror) plan_.adoption.reset();
    if (plan_.counts.renumbered == 0) return;
    for (const IssuedTwice& range : issued_twice)
      plan_.memory.renumbered.insert(merged().PhysicalName(merged().schema().Get(range.column)));
  }

  /// With no key, a row that both sides removed is the same change only if neither put another row in its
  /// place, other than one that both added.
  void JudgeSharedRemovals(const Comparison& of_parent) {
    const UndoCounts& counts = plan_.rows->counts();
    const Branch& branch = plan_.branch;
    if (counts.shared_removals == 0) return;
    if (counts.shared_removals <= counts.shared_additions) {
      if (counts.inserts > 0) {
        plan_.warnings.push_back(
            Format("with no key, {} that both sides replaced are taken for the same update",
                   Plural(counts.shared_removals, "row")));
      }
      return;
    }
    plan_.parent_may_update =
        MayUpdate(branch.parent, branch.record.parent_version + 1, plan_.parent->version()) &&
        GainsMoreThan(branch.parent, of_parent, counts.shared_additions);
    plan_.has_unpaired_conflicts =
        plan_.parent_may_update ||
        (counts.inserts > 0 && MayUpdate(branch.table, plan_.progress.base + 1, plan_.head->version()));
    if (plan_.has_unpaired_conflicts) plan_.rows->TakeSharedRemovalsForConflicts();
  }

  const MergeOptions& options_;
  const Context& context_;
  MergePlan plan_;
  StatePtr base_;
  std::optional<BranchSides> sides_;
};

}  // namespace

MergePlan PlanBranchMerge(const Branch& branch, const MergeOptions& options) {
  return BranchMergePlanner(branch, options).Plan();
}

}  // namespace upriver
