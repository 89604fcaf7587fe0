#include "ops/change/restore.h"

#include <algorithm>

#include "base/result_builder.h"
#include "base/text.h"
#include "protocol/clustering.h"
#include "protocol/features.h"
#include "retention/availability.h"
#include "retention/guards.h"
#include "table/reference.h"
#include "write/commit_stamps.h"
#include "write/definition_change.h"
#include "write/identity.h"
#include "write/transaction.h"

namespace upriver {
namespace {

/// The target's definition, but for what must never go back.
DefinitionPtr RestoredDefinition(const TableDefinition& current, const TableDefinition& target) {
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
  if (schema != target.schema()) metadata.schema_json = SchemaJson(schema);
  const bool same = current.protocol() == target.protocol();
  return std::make_shared<TableDefinition>(
      same ? current.protocol() : MergeProtocols(current.protocol(), target.protocol()), std::move(metadata));
}

/// Tells the user what the restore does besides bringing rows back.
void ReportSideEffects(const TableState& current, const TableState& target, const TableDefinition& restored) {
  const Context& context = current.log().context();
  const Properties& now = current.definition().properties();
  Properties all = now;
  all.insert(target.definition().properties().begin(), target.definition().properties().end());
  for (const auto& [key, ignored] : all) {
    if (key == kMaxColumnId || key == kInCommitTimestampsSinceVersion ||
        key == kInCommitTimestampsSinceTime || key == kRowIdColumn || key == kRowVersionColumn)
      continue;
    const auto text = [&](const Properties& of) {
      return of.contains(key) ? "'" + of.at(key) + "'" : "unset";
    };
    if (text(restored.properties()) != text(now)) {
      context.Warn(Format("the restore changes the property {} from {} to {}", key, text(now),
                          text(restored.properties())));
    } else if (text(target.definition().properties()) != text(now)) {
      context.Note(Format("the property {} stays {}; at version {} it was {}", key, text(now),
                          target.version(), text(target.definition().properties())));
    }
  }
  if (!SameShape(current.definition().schema(), restored.schema())) {
    context.Note("the restore changes the schema to " + TypeName(restored.schema()));
  }
  const auto applications = current.Transactions();
  const auto before = applications.empty() ? applications : target.Transactions();
  for (const auto& [id, app] : applications) {
    if (before.contains(id) && before.at(id).version == app.version) continue;
    context.Warn(Format(
        "the job '{}' has written up to batch {} since version {}, and will not resend the batches that "
        "the restore undoes",
        id, app.version, target.version()));
  }
}

void RestoreClustering(Transaction& transaction, const TableState& current, const TableState& target) {
  if (!Supports(transaction.definition()->protocol(), "clustering")) return;
  const std::string now = PropertyOr(current.Domains(), kClusteringDomain, "");
  const std::string then = PropertyOr(target.Domains(), kClusteringDomain, "");
  if (now == then) return;
  transaction.SetDomain(then.empty() ? ClusteringDomain(target.definition(), {})
                                     : Domain{kClusteringDomain, then});
}

/// Dropping row tracking removes the record of the highest row id, which is needed again once those ids are
/// back.
void RestoreRowIdMark(Transaction& transaction, const TableState& current, const TableState& target) {
  if (!transaction.definition()->assigns_row_ids() || current.Domains().contains(kRowTrackingDomain)) return;
  std::string mark = PropertyOr(target.Domains(), kRowTrackingDomain, "");
  const DeltaLog& log = current.log();
  for (const LogFile& commit : log.List(ListDetail::kNames, target.version() + 1).commits) {
    for (const Domain& domain : log.ReadCommit(commit.version).domains) {
      if (domain.name == kRowTrackingDomain && !domain.removed) mark = domain.configuration;
    }
  }
  if (!mark.empty()) transaction.SetDomain({kRowTrackingDomain, mark});
}

Operation RestoreOperation(const Context& context, const Ref& to, Version version) {
  const ParsedRef parsed = ParseRef(to, context);
  const auto* time = std::get_if<Time>(&parsed);
  Operation operation{"RESTORE"};
  operation.parameters.Raw("version", time != nullptr ? "null" : std::to_string(version))
      .Raw("timestamp", time != nullptr ? JsonString(FormatTime(*time, context.zone())) : "null");
  return operation;
}

}  // namespace

Stream Restore(const DeltaLog& log, const Ref& to, const RestoreOptions& options) {
  const Context& context = log.context();
  if (!options.dry_run) context.RequireWritable("restore " + log.root());
  const StatePtr target = ResolveState(log, to);
  const StatePtr current = TableState::Load(log);
  const std::string action = Format("restore version {}", target->version());
  RequireWritable(current->definition().protocol(), log.root());
  RequireWritable(target->definition().protocol(), log.root());
  RequireListedUser(*current, action);

  const FileList wanted = target->Files(FileDetail::kEverything);
  const FileList live = current->Files(FileDetail::kEverything);
  const FileList removed = live.Without(wanted, context.threads());
  const FileList restored = wanted.Without(live, context.threads());
  const Stream result = CountsResult({{"table_size_after_restore", wanted.size_bytes()},
                                      {"num_of_files_after_restore", wanted.size()},
                                      {"num_removed_files", removed.size()},
                                      {"num_restored_files", restored.size()},
                                      {"removed_files_size", removed.size_bytes()},
                                      {"restored_files_size", restored.size_bytes()}});
  if (target->version() == current->version()) {
    context.Note(
        Format("version {} is already the latest, so there is nothing to restore", target->version()));
    return Limit(result, 0);
  }

  RequireNoVacuum(*current, action);
  RequireIntactFiles(log, target->version(), wanted, "restore");
  const DefinitionPtr definition = RestoredDefinition(current->definition(), target->definition());
  ReportSideEffects(*current, *target, *definition);
  if (removed.size() > 0) WarnIfAppendOnly(*current, "the restore");
  if (options.dry_run) {
    context.Note(Format("dry run: version {} would be restored as version {}", target->version(),
                        current->version() + 1));
    return result;
  }

  Transaction transaction(log, current);
  transaction.ReplaceState();
  transaction.Define(definition);
  RestoreClustering(transaction, *current, *target);
  RestoreRowIdMark(transaction, *current, *target);
  removed.ForEach([&](DataFile file) { transaction.Remove(std::move(file)); });
  restored.ForEach([&](DataFile file) {
    file.data_change = true;
    transaction.Add(std::move(file));
  });
  Operation operation = RestoreOperation(context, to, target->version());
  operation.metrics = {{"tableSizeAfterRestore", wanted.size_bytes()},
                       {"numOfFilesAfterRestore", wanted.size()},
                       {"numRemovedFiles", removed.size()},
                       {"numRestoredFiles", restored.size()},
                       {"removedFilesSize", removed.size_bytes()},
                       {"restoredFilesSize", restored.size_bytes()}};
  const Version version = transaction.Commit(operation);
  context.Note(Format("restored version {} as version {}; to undo that, restore version {}",
                      target->version(), version, current->version()));
  return result;
}

}  // namespace upriver
