#include "ops/branch/merge_stage.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "edit/listed_changes.h"
#include "ops/branch/merge_fit.h"
#include "ops/investigate/check_query.h"
#include "protocol/file_key.h"
#include "retention/guards.h"

namespace upriver {
namespace {

EditCounts RemoveWholeFiles(const std::vector<DataFile>& files, Transaction& transaction) {
  EditCounts counts;
  for (const DataFile& file : files) {
    counts += {.removed_files = 1, .removed_bytes = file.size_bytes};
    transaction.Remove(file);
  }
  return counts;
}

EditCounts RewriteTable(const TableRewrite& rewrite, Transaction& transaction) {
  const TableHandle& table = transaction.table();
  const Stream rows = ReadSource(table.shared_context(), rewrite.rows, AllColumns(rewrite.rows->schema()));
  EditCounts counts = RemoveWholeFiles(rewrite.removes, transaction);
  counts += CountsOf(AppendRows(transaction, Queries(table), rows));
  return counts;
}

EditCounts AdoptFiles(const MergePlan& plan, Transaction& transaction) {
  const FileAdoption& adoption = *plan.adoption;
  EditCounts counts = RemoveWholeFiles(adoption.removes, transaction);
  for (DataFile file : adoption.adds) {
    counts += {.added_files = 1, .added_bytes = file.size_bytes};
    file.time = transaction.table().context().now();
    transaction.Add(std::move(file));
  }
  // Without change files, the feed would show every row of those files.
  if (plan.definition->records_changes() && !adoption.removes.empty() && !adoption.adds.empty())
    counts.change_files = plan.rows->WriteChanges(transaction, plan.origins);
  return counts;
}

/// The parent's files that the merge leaves as they are.
std::vector<DataFile> StayingFiles(const MergePlan& plan, const Transaction& transaction) {
  std::set<std::string> removed;
  for (const DataFile& file : transaction.actions().removes) removed.insert(FileKey(file));
  std::vector<DataFile> files =
      plan.parent->Files(transaction.table().context(), FileDetail::kEverything).ToVector();
  std::erase_if(files, [&](const DataFile& file) { return removed.contains(FileKey(file)); });
  return files;
}

void JudgeResult(const MergePlan& plan, const Transaction& transaction,
                 const std::vector<std::string>& checks) {
  const TableHandle& table = transaction.table();
  const DefinitionPtr& merged = transaction.definition();
  const Version version = plan.parent->version();
  const bool adopts = plan.adoption && plan.changes_files();
  // A rehearsal has thrown the files that it wrote away.
  std::vector<DataFile> coming = table.is_rehearsal() ? std::vector<DataFile>() : transaction.actions().adds;
  if (adopts) coming = plan.adoption->readable_adds;
  const bool has_new_rules = HasNewRules(plan.parent->definition(), *merged);
  if (has_new_rules || (adopts && HasNewRules(plan.head->definition(), *merged)))
    RequireRules(table, version, merged, coming);
  if (!has_new_rules && checks.empty()) return;
  const std::vector<DataFile> staying = StayingFiles(plan, transaction);
  if (has_new_rules) RequireRules(table, version, merged, staying);

  std::vector<FileRead> reads;
  for (const std::vector<DataFile>* files : {&staying, &std::as_const(coming)}) {
    for (const DataFile& file : *files) reads.push_back({file});
  }
  const Queries queries(table);
  const std::string rows = queries.Bind(FilesSource(table, version, {merged}, std::move(reads)));
  for (const std::string& check : checks) {
    const std::optional<bool> holds = RunCheckQuery(queries, check, rows, "the merged table");
    if (!holds) table.context().Warn(Format("this check gives NULL, which counts as good: {}", check));
    if (holds != false) continue;
    throw Error(ErrorCode::kDenied, Format("the merged table fails the check {}", check),
                Format("nothing was committed; mend the branch with --branch {}, and merge again",
                       plan.branch.record.name));
  }
}

/// Those that only this transaction knows of.
void DeleteWrittenFiles(const MergePlan& plan, const Transaction& transaction) {
  const TableHandle& table = transaction.table();
  if (table.is_rehearsal()) return;
  const Actions& actions = transaction.actions();
  std::set<std::string> written;
  for (const DataFile& file : actions.change_files) written.insert(table.files().Locate(file));
  for (const DataFile& file : plan.adoption ? std::vector<DataFile>() : actions.adds) {
    for (std::string& location : table.files().NeededBy(file)) written.insert(std::move(location));
  }
  for (const DataFile& file : actions.removes) {
    for (const std::string& location : table.files().NeededBy(file)) written.erase(location);
  }
  table.store().Delete({written.begin(), written.end()});
}

/// A file of the same name must be the same file, which an earlier attempt brought.
void TakeFiles(const MergePlan& plan) {
  const TableHandle& table = plan.branch.parent;
  const std::vector<FileTransfer>& transfers = plan.adoption->transfers;
  std::vector<std::string> to;
  for (const FileTransfer& transfer : transfers) to.push_back(transfer.to);
  const auto sizes = table.files().FindSizes(table.context(), to);
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (!sizes[i] || sizes[i] == table.store().Stat(transfers[i].from).value_or(ObjectInfo()).size_bytes)
      continue;
    throw Error(ErrorCode::kUnsupported,
                Format("cannot merge {}: the table has another file of that name", transfers[i].from),
                "rewrite it with `upriver optimize --branch`");
  }
  Transfer(table, transfers, HasLinks(plan.branch), true);
}

Operation MergeOperation(const MergePlan& plan, OnConflict on_conflict, const EditCounts& edited) {
  Operation operation{.name = kMergeOperation, .metrics = plan.counts.MetricsWith(edited)};
  operation.metrics.emplace_back("numConflictingRows", plan.counts.conflicts);
  operation.parameters.Add("branch", plan.branch.record.name)
      .Add("firstVersion", plan.progress.base + 1)
      .Add("lastVersion", plan.head->version())
      .Add("key", ListJson(plan.key))
      .Add("onConflict", NameOf(on_conflict));
  return operation;
}

}  // namespace

StagedCommit Stage(const MergePlan& plan, const MergeOptions& options) {
  const Branch& branch = plan.branch;
  // Checks have to read the files, so they are really written.
  const bool rehearses = options.dry_run && options.checks.empty();
  StagedCommit commit{
      std::make_unique<Transaction>(rehearses ? branch.parent.Rehearsal() : branch.parent, plan.parent)};
  Transaction& transaction = *commit.transaction;
  transaction.ReadWholeTable();
  transaction.ForbidRetry();
  transaction.Define(plan.definition);
  for (const Domain& domain : plan.domains) transaction.SetDomain(domain);
  for (const AppTransaction& job : plan.batches) transaction.SetBatch(job.app_id, job.version);
  transaction.SetBatch(BranchMark(branch.record), plan.head->version());
  if (plan.counts.updates + plan.counts.deletes > 0) transaction.RequireRemovable();
  const bool adopts = plan.adoption && plan.changes_files();
  if (adopts) RequireNoVacuum(branch.parent, *plan.parent, "merge a branch");

  EditCounts edited;
  try {
    if (adopts) {
      edited = AdoptFiles(plan, transaction);
    } else if (plan.rewrite) {
      edited = RewriteTable(*plan.rewrite, transaction);
    } else if (plan.changes_files()) {
      edited = plan.rows->Apply(transaction, plan.origins);
    }
    JudgeResult(plan, transaction, options.checks);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kConstraint && error.code() != ErrorCode::kDenied) throw;
    DeleteWrittenFiles(plan, transaction);
    if (error.code() == ErrorCode::kDenied) throw;
    throw Error(ErrorCode::kConflict,
                Format("cannot merge the branch '{}' of {}: {}", branch.record.name, branch.parent.root(),
                       error.what()),
                "nothing was committed; mend those rows on their side, and merge again");
  }
  if (options.dry_run) {
    DeleteWrittenFiles(plan, transaction);
    return {};
  }
  if (adopts) TakeFiles(plan);
  if (plan.has_news()) {
    KeepBase(branch, plan.head->version(), branch.table, *plan.head, plan.memory);
    PinBase(branch, plan.head->version());
  }
  if (!plan.changes_table()) return {};
  commit.operation = MergeOperation(plan, options.on_conflict, edited);
  return commit;
}

}  // namespace upriver
