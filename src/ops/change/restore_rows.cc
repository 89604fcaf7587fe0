#include "ops/change/restore_rows.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "edit/column_edits.h"
#include "engine/conditions.h"
#include "retention/guards.h"
#include "table/reference.h"
#include "table/row_key.h"

// Restoring part of a table is undoing part of one step: the step from that version to the latest.

namespace upriver {
namespace {

/// The field as a new column that is plain and may be NULL, as rows that are not restored have no value for
/// it.
Field AsNewColumn(Field field) {
  std::erase_if(field.metadata, [](const auto& entry) {
    return entry.first.starts_with("delta.") || entry.first.starts_with("parquet.") ||
           entry.first == kDefaultKey;
  });
  for (Field& part : field.type.fields) {
    const bool nullable = part.nullable || field.type.has_columns();
    part = AsNewColumn(std::move(part));
    part.nullable = nullable;
  }
  field.nullable = true;
  return field;
}

/// Of `columns`, those that the target had and that were dropped since, in the target's order. A column of
/// the same name may have been added again.
std::vector<Field> DroppedAmong(const std::vector<std::string>& columns, const TableState& target,
                                const TableDefinition& now) {
  const Type& then = target.definition().schema();
  const Alignment alignment(target.definition(), now);
  const std::vector<std::string> dropped = alignment.DroppedColumns();
  std::set<const Field*> found;
  for (const std::string& name : columns) {
    const Field* current = now.schema().Find(name);
    if (current != nullptr && alignment.Has(current - now.schema().fields.data())) continue;
    const Field* old = then.Find(name);
    if (old != nullptr && std::ranges::count(dropped, old->name) > 0) {
      found.insert(old);
    } else if (old != nullptr && current == nullptr) {
      throw Error(ErrorCode::kInvalidArgument,
                  Format("the column {} was renamed after version {}", name, target.version()),
                  "name it as it is called now");
    } else {
      throw Error(ErrorCode::kInvalidArgument, Format("version {} has no column {}", target.version(), name),
                  "its columns are " + TypeName(then));
    }
  }
  std::vector<Field> fields;
  for (const Field* field : found) fields.push_back(*field);
  return fields;
}

/// The columns that were dropped after the target and have been added again, in the same type.
std::vector<std::string> AddedAgain(const TableState& target, const TableDefinition& now) {
  std::vector<std::string> names = Alignment(target.definition(), now).DroppedColumns();
  std::erase_if(names, [&](const std::string& name) {
    const Field* current = now.schema().Find(name);
    return current == nullptr || !SameShape(current->type, target.definition().schema().Get(name).type);
  });
  return names;
}

/// After the nearest column that came before it and that the table still has.
ColumnPosition OldPosition(const Field& field, const Type& then, const Type& now) {
  ColumnPosition position;
  for (const Field& earlier : then.fields) {
    if (earlier.name == field.name) break;
    if (now.Find(earlier.name) != nullptr) position.after = earlier.name;
  }
  return position;
}

/// The step from the target to the latest version, in the columns of `wanted`.
Comparison StepSince(const TableHandle& table, const TableState& target, const TableState& latest,
                     const DefinitionPtr& wanted, const std::vector<Field>& dropped, const Predicate& only) {
  Alignment before(target.definition(), *wanted);
  for (const Field& field : dropped) before.Adopt(field);
  // A file that both versions hold gives them different rows if a column has come or gone in between.
  const bool whole = before.reinterprets_files() || !dropped.empty();
  const Context& context = table.context();
  const FileList earlier = target.Files(context, FileDetail::kEverything, before.ToStored(only));
  const FileList later = latest.Files(context, FileDetail::kEverything, only);
  FileDiff files{
      {target.version(), target.shared_definition(),
       (whole ? earlier : earlier.Without(later, context.threads())).ToVector()},
      {latest.version(), wanted, (whole ? later : later.Without(earlier, context.threads())).ToVector()}};
  RequireFiles(table, files, "restore");
  return {CandidateRows(table, std::move(files), whole), std::move(before), Alignment(*wanted, *wanted)};
}

/// The step from no rows to those of the latest version, in the columns of `wanted`.
Comparison RowsOfLatest(const TableHandle& table, const TableState& latest, const DefinitionPtr& wanted,
                        const Predicate& only) {
  FileDiff files{
      {latest.version(), wanted, {}},
      {latest.version(), wanted, latest.Files(table.context(), FileDetail::kEverything, only).ToVector()}};
  const Alignment same(*wanted, *wanted);
  return {CandidateRows(table, std::move(files)), same, same};
}

}  // namespace

RowRestorePlan PlanRowRestore(const TableHandle& table, const Ref& to, const RestoreOptions& options) {
  const StatePtr target = ResolveState(table, to);
  const Type& then = target->definition().schema();
  Alteration change(table);
  const StatePtr latest = change.transaction().read();
  RequireListedUser(*latest, Format("restore version {}", target->version()));
  const std::vector<std::string> key = KeyOr(table.context(), latest->definition(), options.key);

  RowRestorePlan plan{.target = target->version()};
  const std::vector<Field> dropped =
      DroppedAmong(options.columns.empty() ? AddedAgain(*target, latest->definition()) : options.columns,
                   *target, latest->definition());
  for (const Field& field : dropped) {
    if (change.schema().Find(field.name) != nullptr) continue;
    AddColumn(change, {.field = AsNewColumn(field), .position = OldPosition(field, then, change.schema())});
    plan.revived.push_back(field.name);
  }
  plan.commit = {change.Plan("RESTORE", {}).transaction, {.name = "RESTORE"}};
  const DefinitionPtr wanted = plan.commit.transaction->definition();
  JsonObject& parameters =
      plan.commit.operation.parameters.Add("version", plan.target).Add("key", ListJson(key));
  if (!options.where.empty()) parameters.Add("where", options.where);
  if (!options.columns.empty()) parameters.Add("columns", ListJson(options.columns));

  // With a key, a row that matches on one side may lie in any file of the other.
  const Predicate only = key.empty() && dropped.empty()
                             ? PredicateOf(options.where, wanted->schema(), Queries(table))
                             : Predicate();
  const std::vector<UndoStep> steps = {
      {StepSince(table, *target, *latest, wanted, dropped, only), {.bad = latest->version()}}};
  const Comparison& step = steps[0].rows;
  step.before.RequireKey(key, plan.target);
  for (const int column : AllColumns(wanted->schema())) {
    const auto names_it = [&](const std::string& name) {
      return EqualsIgnoreCase(name, wanted->schema().fields[column].name);
    };
    if (options.columns.empty() || std::ranges::any_of(options.columns, names_it))
      std::ranges::copy(step.before.AddedParts(column), std::back_inserter(plan.emptied));
  }
  if (target->definition().metadata().partition_columns == wanted->metadata().partition_columns) {
    for (const FileRead& read : step.rows.before.reads) plan.origins.push_back(read.file);
  }
  const auto latest_rows = [&](const Predicate& narrowed) {
    return RowsOfLatest(table, *latest, wanted, dropped.empty() ? narrowed : Predicate());
  };
  plan.rows = std::make_unique<RowUndo>(
      table, wanted->schema(), steps,
      UndoScope{.key = key, .where = options.where, .columns = options.columns, .allows_duplicates = true},
      key.empty() ? RowUndo::LatestRows() : latest_rows);
  return plan;
}

StagedCommit Stage(RowRestorePlan& plan) {
  const UndoCounts& counts = plan.rows->counts();
  const EditCounts edited =
      counts.changed() > 0 ? plan.rows->Apply(*plan.commit.transaction, plan.origins) : EditCounts();
  plan.commit.operation.metrics = counts.MetricsWith(edited);
  return std::move(plan.commit);
}

}  // namespace upriver
