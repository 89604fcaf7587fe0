#include "ops/change/restore.h"

#include <arrow/type.h>

#include "base/result_builder.h"
#include "base/status.h"
#include "base/text.h"
#include "ops/change/restore_loss.h"
#include "ops/change/restore_plan.h"
#include "ops/change/restore_rows.h"
#include "retention/availability.h"
#include "retention/guards.h"
#include "table/row_key.h"
#include "write/iceberg_rules.h"

namespace upriver {
namespace {

/// Tells the user what the restore does besides bringing rows back.
void ReportSideEffects(const TableHandle& table, const RestorePlan& plan) {
  const Context& context = table.context();
  const auto text = [](const std::optional<std::string>& value) {
    return value ? "'" + *value + "'" : "unset";
  };
  for (const PropertyDifference& property : plan.properties) {
    if (property.afterwards != property.now) {
      context.Warn(Format("the restore changes the property {} from {} to {}", property.key,
                          text(property.now), text(property.afterwards)));
    } else {
      context.Note(Format("the property {} stays {}; at version {} it was {}", property.key,
                          text(property.now), plan.target->version(), text(property.then)));
    }
  }
  if (!SameShape(plan.current->definition().schema(), plan.definition->schema())) {
    context.Note("the restore changes the schema to " + TypeName(plan.definition->schema()));
  }
  for (const AppTransaction& job : plan.jobs_ahead) {
    context.Warn(Format(
        "the job '{}' has written up to batch {} since version {}, and will not resend the batches that "
        "the restore undoes",
        job.app_id, job.version, plan.target->version()));
  }
  if (plan.removed.size() > 0) WarnIfAppendOnly(table, *plan.current, "the restore");
  WarnOfStaleFormats(table, &plan.current->definition(), *plan.definition);
}

void ReportLoss(const Context& context, const RestorePlan& plan, const RestoreLoss& loss) {
  const Version undone = plan.current->version() - plan.target->version();
  context.Note(Format("the restore undoes {}{}:\n  {}", Plural(undone, "commit"),
                      undone > std::ssize(loss.commits) ? ", of which the newest are" : "",
                      Join(loss.commits, "\n  ")));
  if (!loss.rows) return context.Warn("the rows that would be lost cannot be counted: " + loss.why_uncounted);
  const ChangeCounts& rows = *loss.rows;
  context.Note(Format(
      "{} would be lost{}, and {} would come back", Plural(rows.inserts + rows.updates, "row"),
      rows.updates > 0 ? Format(" ({} inserted since, and the updates of {})", rows.inserts, rows.updates)
                       : "",
      Plural(rows.deletes + rows.updates, "row")));
}

/// So that a restore of a set can be run again, it makes no commit that changes nothing.
bool IsAsItWas(const RestorePlan& plan) {
  const TableDefinition& now = plan.current->definition();
  return plan.removed.size() == 0 && plan.restored.size() == 0 &&
         plan.definition->metadata() == now.metadata() && plan.definition->protocol() == now.protocol();
}

Stream RestoreWhole(const TableGroup& tables, const Ref& to, const RestoreOptions& options) {
  const auto keys = tables.Keys(options.key, options.keys);
  std::vector<RestorePlan> plans(tables.size());
  std::vector<std::optional<RestoreLoss>> losses(tables.size());
  std::vector<StagedCommit> staged(tables.size());
  tables.ForEach([&](std::size_t i) {
    const TableHandle& table = tables.table(i);
    const RestorePlan& plan = plans[i] = PlanRestore(table, to, options.dry_run);
    if (plan.has_nothing_to_do() || (tables.is_pattern() && IsAsItWas(plan))) return;
    if (options.dry_run) {
      losses[i] = FindLoss(table, plan, KeyOr(table.context(), plan.current->definition(), keys[i]));
    } else {
      staged[i] = Stage(table, plan);
    }
  });

  std::vector<Stream> results;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const RestorePlan& plan = plans[i];
    const Context& context = tables.table(i).context();
    const Version target = plan.target->version();
    results.push_back(CountsResult({{"table_size_after_restore", plan.files_afterwards.size_bytes()},
                                    {"num_of_files_after_restore", plan.files_afterwards.size()},
                                    {"num_removed_files", plan.removed.size()},
                                    {"num_restored_files", plan.restored.size()},
                                    {"removed_files_size", plan.removed.size_bytes()},
                                    {"restored_files_size", plan.restored.size_bytes()}}));
    if (!losses[i] && !staged[i].transaction) {
      context.Note(Format("version {} is already {}, so there is nothing to restore", target,
                          plan.has_nothing_to_do() ? "the latest" : "what the table holds"));
      if (!tables.is_pattern()) results[i] = Limit(results[i], 0);
      continue;
    }
    ReportSideEffects(tables.table(i), plan);
    if (!losses[i]) continue;
    ReportLoss(context, plan, *losses[i]);
    context.Note(Format("dry run: version {} would be restored as version {}", target, plan.new_version()));
  }
  tables.Commit(staged, [&](std::size_t i, Version version) {
    tables.table(i).context().Note(
        Format("restored version {} as version {}; to undo that, restore version {}",
               plans[i].target->version(), version, plans[i].current->version()));
  });
  return tables.Join(results);
}

void ExplainPart(const Context& context, const RowRestorePlan& plan, bool dry_run) {
  const UndoCounts& counts = plan.rows->counts();
  if (plan.has_nothing_to_do()) {
    return context.Note(
        Format("that part is already as in version {}, so there is nothing to restore", plan.target));
  }
  for (const std::string& name : plan.revived)
    context.Note(Format("the column {} comes back, with NULL in the rows that are not restored", name));
  if (!plan.emptied.empty() && counts.inserts + counts.updates > 0) {
    context.Warn(
        Format("version {} did not have {}, so the restored rows hold NULL there; --columns restores only "
               "the whole columns that it names",
               plan.target, Join(plan.emptied)));
  }
  if (dry_run) context.Note("dry run: nothing was committed");
}

Stream RestorePart(const TableGroup& tables, const Ref& to, const RestoreOptions& options) {
  const auto keys = tables.Keys(options.key, options.keys);
  std::vector<RowRestorePlan> plans(tables.size());
  tables.ForEach([&](std::size_t i) {
    RestoreOptions own = options;
    own.key = keys[i];
    plans[i] = PlanRowRestore(tables.table(i), to, own);
  });
  for (std::size_t i = 0; i < tables.size(); ++i)
    ExplainPart(tables.table(i).context(), plans[i], options.dry_run);
  std::vector<StagedCommit> staged(tables.size());
  tables.ForEach([&](std::size_t i) {
    if (!plans[i].has_nothing_to_do()) staged[i] = Stage(plans[i]);
  });
  std::vector<std::optional<Version>> committed(tables.size());
  tables.Commit(staged, [&](std::size_t i, Version version) {
    if (options.dry_run) return;
    committed[i] = version;
    tables.table(i).context().Note(Format(
        "restored part of version {} as version {}; to undo that, {} version {}", plans[i].target, version,
        plans[i].revived.empty() ? "revert" : "restore", plans[i].revived.empty() ? version : version - 1));
  });

  arrow::FieldVector fields;
  for (const char* name :
       {"num_restored_rows", "num_inserted_rows", "num_updated_rows", "num_deleted_rows", "version"}) {
    fields.push_back(arrow::field(name, arrow::int64()));
  }
  std::vector<Stream> results;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const UndoCounts& counts = plans[i].rows->counts();
    ResultBuilder result(fields);
    result.Add({counts.changed(), counts.inserts, counts.updates, counts.deletes, committed[i]});
    results.push_back(result.Finish());
  }
  return tables.Join(results);
}

ReviewedUndo::Plan ReviewWhole(const TableHandle& table, const Ref& to, const RestoreOptions& options) {
  const Context& context = table.context();
  const auto plan = std::make_shared<const RestorePlan>(PlanRestore(table, to, /*dry_run=*/true));
  ReviewedUndo::Plan reviewed{.base = plan->current};
  if (plan->has_nothing_to_do()) {
    context.Note(
        Format("version {} is already the latest, so there is nothing to restore", plan->target->version()));
    return reviewed;
  }
  context.Note(
      Format("the restore undoes {}", Plural(plan->current->version() - plan->target->version(), "commit")));
  ReportSideEffects(table, *plan);
  reviewed.stage = [table, plan] {
    // Some engines vacuum without a commit, and may have done so while the plan was being read.
    RequireReachableFiles(table, plan->target->version(), plan->files_afterwards, "restore");
    return Stage(table, *plan);
  };
  try {
    const Comparison comparison = Comparison::OfVersions(table, *plan->current, *plan->target);
    const RowCodec codec(comparison.schema(), KeyOr(context, plan->target->definition(), options.key));
    reviewed.for_each_change = [table, diff = RowDiff(table, comparison, codec)](const auto& visit) {
      RowChanges changes(table.shared_context(), diff, RepeatedKeys::kLeaveUnpaired);
      while (const auto change = changes.Next()) visit(*change);
    };
    reviewed.codec = codec;
  } catch (const Error& error) {
    // A damaged latest version is one reason to restore.
    if (!IsUnreadable(error)) throw;
    context.Warn(Format("the rows that would change cannot be shown: {}", error.what()));
  }
  return reviewed;
}

ReviewedUndo::Plan ReviewPart(const TableHandle& table, const Ref& to, const RestoreOptions& options) {
  const bool is_read_only = table.context().options().read_only;
  const auto plan =
      std::make_shared<RowRestorePlan>(PlanRowRestore(is_read_only ? table.Rehearsal() : table, to, options));
  ExplainPart(table.context(), *plan, false);
  ReviewedUndo::Plan reviewed{
      .base = plan->commit.transaction->read(),
      .codec = plan->rows->codec(),
      .for_each_change = [plan](const auto& visit) { plan->rows->ForEachEdit(visit); }};
  if (!plan->has_nothing_to_do()) reviewed.stage = [plan] { return Stage(*plan); };
  return reviewed;
}

}  // namespace

ReviewedUndo ReviewRestore(const TableHandle& table, const Ref& to, const RestoreOptions& options) {
  const bool is_whole = options.where.empty() && options.columns.empty();
  return {table, is_whole ? ReviewWhole(table, to, options) : ReviewPart(table, to, options)};
}

Stream Restore(const TableGroup& given, const Ref& to, const RestoreOptions& options) {
  const TableGroup tables = given.ForChange();
  if (!options.dry_run) tables.context().RequireWritable("restore " + tables.label(0));
  const Ref instant = tables.OneInstant(to);
  if (options.where.empty() && options.columns.empty()) return RestoreWhole(tables, instant, options);
  return RestorePart(options.dry_run ? tables.Rehearsal() : tables, instant, options);
}

}  // namespace upriver
