#include "ops/change/restore_plan.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/clustering.h"
#include "protocol/features.h"
#include "retention/availability.h"
#include "retention/bring_back.h"
#include "retention/guards.h"
#include "retention/offline.h"
#include "table/reference.h"
#include "write/catalog_rules.h"
#include "write/commit_stamps.h"
#include "write/definition_change.h"
#include "write/iceberg_rules.h"
#include "write/identity.h"
#include "write/transaction.h"
#include "write/write_gate.h"

namespace upriver {
namespace {

/// The target's definition, but for what must never go back.
DefinitionPtr RestoredDefinition(const TableHandle& table, const TableDefinition& current,
                                 const TableState& restored) {
  const TableDefinition& target = restored.definition();
  Metadata metadata =
      Supports(current.protocol(), "columnMapping") ? MetadataInForce(target) : target.metadata();
  Properties& properties = metadata.properties;
  KeepHistoryProperties(properties, current);
  KeepRowIdColumns(properties, current);
  if (target.mapping() != ColumnMapping::kNone) {
    properties[kMaxColumnId] = std::to_string(std::max(MaxColumnId(current), MaxColumnId(target)));
  }
  Type schema = target.schema();
  KeepIdentityMarks(schema, current);
  KeepIdentityMarksOfLog(schema, table, restored.version() + 1);
  if (schema != target.schema()) metadata.schema_json = SchemaJson(schema);
  const bool same = current.protocol() == target.protocol();
  return std::make_shared<TableDefinition>(
      same ? current.protocol() : MergeProtocols(current.protocol(), target.protocol()), std::move(metadata));
}

std::vector<PropertyDifference> DifferingProperties(const Properties& now, const Properties& then,
                                                    const Properties& afterwards) {
  Properties all = now;
  all.insert(then.begin(), then.end());
  // The table keeps these for itself, so they are no news.
  for (const std::string& key : {kMaxColumnId, kInCommitTimestampsSinceVersion, kInCommitTimestampsSinceTime,
                                 kRowIdColumn, kRowVersionColumn})
    all.erase(key);
  std::vector<PropertyDifference> differences;
  for (const auto& entry : all) {
    const std::string& key = entry.first;
    const auto value = [&](const Properties& of) {
      return of.contains(key) ? std::optional(of.at(key)) : std::nullopt;
    };
    if (value(now) != value(then) || value(now) != value(afterwards))
      differences.push_back({key, value(now), value(then), value(afterwards)});
  }
  return differences;
}

std::vector<AppTransaction> JobsAhead(const Context& context, const TableState& current,
                                      const TableState& target) {
  const auto now = current.Transactions(context);
  const auto then = now.empty() ? now : target.Transactions(context);
  std::vector<AppTransaction> jobs;
  for (const auto& [id, job] : now) {
    if (!then.contains(id) || then.at(id).version != job.version) jobs.push_back(job);
  }
  return jobs;
}

void RestoreClustering(Transaction& transaction, const TableState& current, const TableState& target) {
  const TableHandle& table = transaction.table();
  if (!Supports(transaction.definition()->protocol(), "clustering")) return;
  const std::string now = PropertyOr(current.Domains(table.context()), kClusteringDomain, "");
  const std::string then = PropertyOr(target.Domains(table.context()), kClusteringDomain, "");
  if (now == then) return;
  transaction.SetDomain(then.empty() ? ClusteringDomain(target.definition(), {})
                                     : Domain{kClusteringDomain, then});
}

void RestoreLiquid(Transaction& transaction, const TableState& current, const TableState& target) {
  if (!Supports(transaction.definition()->protocol(), "liquid")) return;
  const Context& context = transaction.table().context();
  const std::string now = PropertyOr(current.Domains(context), kLiquidDomain, "");
  const std::string then = PropertyOr(target.Domains(context), kLiquidDomain, "");
  if (now != then) transaction.SetDomain({kLiquidDomain, then.empty() ? now : then, then.empty()});
}

/// Dropping row tracking removes the record of the highest row id, which is needed again once those ids are
/// back.
void RestoreRowIdMark(Transaction& transaction, const TableState& current, const TableState& target) {
  const TableHandle& table = transaction.table();
  if (!transaction.definition()->assigns_row_ids() ||
      current.Domains(table.context()).contains(kRowTrackingDomain))
    return;
  std::string mark = PropertyOr(target.Domains(table.context()), kRowTrackingDomain, "");
  for (const LogFile& commit : table.log().List(ListDetail::kNames, target.version() + 1).commits) {
    for (const Domain& domain : table.log().ReadCommit(commit.version).domains) {
      if (domain.name == kRowTrackingDomain && !domain.removed) mark = domain.configuration;
    }
  }
  if (!mark.empty()) transaction.SetDomain({kRowTrackingDomain, mark});
}

Operation RestoreOperation(const Context& context, const RestorePlan& plan) {
  Operation operation{"RESTORE"};
  operation.parameters.Raw("version", plan.asked_time ? "null" : std::to_string(plan.target->version()))
      .Raw("timestamp", plan.asked_time ? JsonString(FormatTime(*plan.asked_time, context.zone())) : "null");
  operation.metrics = {{"tableSizeAfterRestore", plan.files_afterwards.size_bytes()},
                       {"numOfFilesAfterRestore", plan.files_afterwards.size()},
                       {"numRemovedFiles", plan.removed.size()},
                       {"numRestoredFiles", plan.restored.size()},
                       {"removedFilesSize", plan.removed.size_bytes()},
                       {"restoredFilesSize", plan.restored.size_bytes()}};
  return operation;
}

}  // namespace

RestorePlan PlanRestore(const TableHandle& table, const Ref& to, bool dry_run) {
  const Context& context = table.context();
  const StatePtr target = ResolveState(table, to);
  const StatePtr current = table.Latest();
  const std::string action = Format("restore version {}", target->version());
  RequireChangeable(table, current->definition().protocol(), dry_run);
  RequireChangeable(table, target->definition().protocol(), dry_run);
  RequireNotArchive(table, "restore");
  RequireListedUser(*current, action);

  RestorePlan plan{.current = current,
                   .target = target,
                   .files_afterwards = target->Files(context, FileDetail::kEverything)};
  if (plan.has_nothing_to_do()) return plan;
  if (const ParsedRef parsed = ParseRef(to, context); std::holds_alternative<Time>(parsed))
    plan.asked_time = std::get<Time>(parsed);
  const FileList live = current->Files(context, FileDetail::kEverything);
  plan.removed = live.Without(plan.files_afterwards, context.threads());
  plan.restored = plan.files_afterwards.Without(live, context.threads());
  RequireNoVacuum(table, *current, action);
  RequireReachableFiles(table, target->version(), plan.files_afterwards, "restore");
  // Some tables keep their old partitions offline on purpose, so the files that stay are no obstacle.
  RequireOnline(table, plan.restored, action);
  plan.definition = WithCatalogRequirements(table, &current->definition(),
                                            RestoredDefinition(table, current->definition(), *target));
  const std::string only_rows = "--where true restores all the rows, and keeps the table's definition";
  RequireIcebergRules(*plan.definition, &target->definition(), only_rows);
  RequireIcebergPartitioning(current->definition(), *plan.definition, only_rows);
  plan.properties = DifferingProperties(current->definition().properties(), target->definition().properties(),
                                        plan.definition->properties());
  plan.jobs_ahead = JobsAhead(context, *current, *target);
  return plan;
}

StagedCommit Stage(const TableHandle& table, const RestorePlan& plan) {
  StagedCommit commit{std::make_unique<Transaction>(table, plan.current),
                      RestoreOperation(table.context(), plan)};
  Transaction& transaction = *commit.transaction;
  // The commit would do this for the files that it adds, but the table may also have lost some that stay.
  if (table.archive().has_found_any()) BringBack(table, plan.files_afterwards.ToVector());
  transaction.ReplaceState();
  transaction.Define(plan.definition);
  RestoreClustering(transaction, *plan.current, *plan.target);
  RestoreLiquid(transaction, *plan.current, *plan.target);
  RestoreRowIdMark(transaction, *plan.current, *plan.target);
  plan.removed.ForEach([&](DataFile file) { transaction.Remove(std::move(file)); });
  plan.restored.ForEach([&](DataFile file) {
    file.data_change = true;
    transaction.Add(std::move(file));
  });
  return commit;
}

}  // namespace upriver
