#include <algorithm>
#include <set>

#include "base/text.h"
#include "dialect/collations.h"
#include "edit/assignments.h"
#include "edit/carried_values.h"
#include "edit/delete_rows.h"
#include "edit/edit_plan.h"
#include "ops/change/dml.h"
#include "protocol/column_path.h"
#include "write/definition_change.h"
#include "write/partitioning.h"

namespace upriver {
namespace {

bool HasOwnValue(const Field& field) {
  return IsIdentity(field) || field.metadata.contains(kGenerationKey) || field.metadata.contains(kDefaultKey);
}

/// The name of the column that each of the query's columns goes into.
std::vector<std::string> Destinations(const InsertSpec& spec, const Type& schema, const Type& query) {
  std::vector<std::string> names = spec.columns;
  if (spec.by_name) {
    for (const Field& field : query.fields) names.push_back(field.name);
  } else if (names.empty()) {
    for (const Field& field : schema.fields) {
      const auto is_fixed = [&](const Assignment& fixed) {
        return EqualsIgnoreCase(fixed.column.back(), field.name);
      };
      if (std::ranges::none_of(spec.partition, is_fixed)) names.push_back(field.name);
    }
    while (names.size() > query.fields.size() && HasOwnValue(schema.Get(names.back()))) names.pop_back();
    while (spec.merge_schema && names.size() < query.fields.size())
      names.push_back(query.fields[names.size()].name);
  }
  if (names.size() == query.fields.size()) return names;
  throw Error(ErrorCode::kSql,
              Format("cannot insert {} into {} ({})", Plural(std::ssize(query.fields), "value"),
                     Plural(std::ssize(names), "column"), Join(names)),
              "give a value for each, or list the columns: INSERT INTO t (a, b) ...");
}

/// `wanted`, with the fields of structs inside arrays and maps in the order that `given` names them.
Type InGivenOrder(const Type& given, Type wanted, bool in_collection = false) {
  if (given.kind != wanted.kind || given.fields.size() != wanted.fields.size()) return wanted;
  const auto is_known = [&](const Field& field) { return wanted.Find(field.name) != nullptr; };
  const bool by_name = in_collection && std::ranges::all_of(given.fields, is_known);
  std::vector<Field> fields;
  for (const Field& field : given.fields) {
    Field& next = fields.emplace_back(by_name ? wanted.Get(field.name) : wanted.fields[fields.size()]);
    next.type = InGivenOrder(field.type, next.type, in_collection || given.kind != Type::kStruct);
  }
  wanted.fields = std::move(fields);
  return wanted;
}

/// As in Spark, a list of columns makes fields match by name, but only inside arrays and maps.
std::string FittedValue(const InsertSpec& spec, const std::string& value, const Type& type,
                        const Field& field, const Zone& zone) {
  RequireCarriedForm(type, field);
  if (spec.by_name || IsTimestampFor(type, field.type)) return AssignByName(value, type, field, zone);
  const Type ordered = spec.columns.empty() ? field.type : InGivenOrder(type, field.type);
  const std::string cast = CastTo(value, type, ordered, zone);
  return ordered == field.type ? cast : AssignByName(cast, ordered, field, zone);
}

/// The query with the table's column names and types.
std::string FittedQuery(Transaction& transaction, const Target& target, const InsertSpec& spec) {
  const Type query = target.queries.Describe(spec.query);
  const std::vector<std::string> names = Destinations(spec, transaction.definition()->schema(), query);
  if (spec.merge_schema) {
    Type incoming = query;
    for (std::size_t i = 0; i < names.size(); ++i) {
      incoming.fields[i].name = names[i];
      // By position, the names inside a struct mean nothing.
      const Field* known = transaction.definition()->schema().Find(names[i]);
      if (!spec.by_name && known != nullptr && known->type.kind != Type::kVoid)
        incoming.fields[i].type = known->type;
    }
    transaction.Define(WithRoomFor(transaction.definition(), incoming, true));
  }

  const TableDefinition& definition = *transaction.definition();
  auto values =
      NewValues(target, definition.schema(), TypeAssignments(target, definition.schema(), spec.partition, ""),
                RowKind::kInserted);
  for (const auto& [name, value] : values) {
    if (!definition.IsPartition(definition.schema().Get(name))) {
      throw Error(ErrorCode::kSql, Format("'{}' is not a partition column", name),
                  "give its value with the other columns");
    }
  }
  std::vector<std::string> aliases;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Field& field = definition.schema().Get(names[i]);
    RequireInsertable(field);
    const std::string& alias = aliases.emplace_back(Format("_upriver_{}", i));
    const Type& type = query.fields[i].type;
    if (!values.emplace(field.name, FittedValue(spec, alias, type, field, target.queries.zone())).second) {
      throw Error(ErrorCode::kSql, Format("the column '{}' is given two values", field.name),
                  "keep one of them");
    }
  }
  std::vector<std::string> items;
  for (const auto& [name, value] : values) items.push_back(value + " AS " + QuoteIdentifier(name));
  return Format("SELECT {} FROM ({}) AS given({})", Join(items), spec.query, Join(aliases));
}

/// The rows that PARTITION (k = v) names.
Expression PartitionCondition(const Target& target, const Type& schema,
                              const std::vector<Assignment>& partition) {
  const auto values =
      NewValues(target, schema, TypeAssignments(target, schema, partition, ""), RowKind::kInserted);
  std::vector<std::string> text;
  std::vector<std::string> duckdb;
  for (const Assignment& fixed : partition) {
    const Field& field = schema.Get(fixed.column.back());
    std::string value = values.at(field.name);
    if (field.type.kind == Type::kString) value = Format("nullif({}, '')", value);
    text.push_back(Format("{} <=> {}", SparkName(field.name), fixed.value ? fixed.value->text : "NULL"));
    duckdb.push_back(Format("{} IS NOT DISTINCT FROM {}", QuoteIdentifier(field.name), value));
  }
  return {Join(text, " AND "), "(" + Join(duckdb, " AND ") + ")"};
}

/// `where` names the rows that it replaced, if it replaced only some.
Operation InsertOperation(const TableDefinition& definition, bool overwrite,
                          const std::optional<Expression>& where, const EditOutcome& outcome) {
  const EditCounts& edit = outcome.edited;
  if (!where)
    return WriteOperation(definition, overwrite, outcome.appended,
                          overwrite ? RemovalMetrics(edit) : Metrics());
  Appended written = outcome.appended;
  written.rows += edit.copied_rows;
  written.files += edit.added_files;
  written.bytes += edit.added_bytes;
  Metrics removed = RemovalMetrics(edit);
  removed.insert(removed.end(), {{"numDeletedRows", edit.deleted_rows},
                                 {"numCopiedRows", edit.copied_rows},
                                 {"numAddedChangeFiles", edit.change_files + written.change_files}});
  Operation operation = WriteOperation(definition, true, written, removed);
  operation.parameters.Add("predicate", where->text);
  return operation;
}

}  // namespace

EditPlan PlanInsert(const Target& target, const InsertSpec& spec) {
  EditPlan plan(target.table, target.state, target.queries);
  Transaction& transaction = *plan.transaction;
  if (target.is_also_read) transaction.ReadWholeTable();
  const std::string query = FittedQuery(transaction, target, spec);
  const DefinitionPtr definition = transaction.definition();
  const bool is_dynamic = spec.overwrite && spec.dynamic_partitions && !spec.replace_where &&
                          !definition->partition_fields().empty();
  for (const Field& field : definition->partition_fields()) {
    // To find the partitions that it replaces, an overwrite compares their values.
    const bool is_compared = is_dynamic || (spec.overwrite && !spec.partition.empty());
    if (is_compared && dialect::HasCollation(field)) RefuseCollation(field.name);
  }
  std::optional<Expression> where = spec.replace_where;
  if (!where && spec.overwrite && !is_dynamic && !spec.partition.empty()) {
    where = PartitionCondition(target, definition->schema(), spec.partition);
  }
  if (where) {
    PlanDeletion(plan, target, where);
  } else if (spec.overwrite && !is_dynamic) {
    plan.RemoveFiles(transaction.ReadFiles());
  }
  if (spec.replace_where) plan.checks.push_back({Format("REPLACE WHERE ({})", where->text), where->text});
  plan.new_rows = target.queries.Run(query);
  plan.replaces_partitions = is_dynamic;
  plan.describe = [=, overwrite = spec.overwrite](const EditOutcome& outcome) {
    Operation operation = InsertOperation(*definition, overwrite, where, outcome);
    if (is_dynamic) operation.parameters.Add("isDynamicPartitionOverwrite", true);
    return operation;
  };
  return plan;
}

}  // namespace upriver
