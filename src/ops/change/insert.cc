#include <algorithm>
#include <set>

#include "base/text.h"
#include "edit/assignments.h"
#include "edit/delete_rows.h"
#include "edit/overwrite.h"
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
  if (spec.by_name) return AssignByName(value, type, field, zone);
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

  const TableDefinition& table = *transaction.definition();
  auto values = NewValues(target, table.schema(), TypeAssignments(target, table.schema(), spec.partition, ""),
                          RowKind::kInserted);
  for (const auto& [name, value] : values) {
    if (!table.IsPartition(table.schema().Get(name))) {
      throw Error(ErrorCode::kSql, Format("'{}' is not a partition column", name),
                  "give its value with the other columns");
    }
  }
  std::vector<std::string> aliases;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Field& field = table.schema().Get(names[i]);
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

Metrics RemoveWrittenPartitions(Transaction& transaction) {
  const TableDefinition& table = *transaction.definition();
  const Context& context = transaction.log().context();
  std::set<PartitionKey> written;
  for (const DataFile& file : transaction.actions().adds) written.insert(PartitionOf(table, file, context));
  std::vector<DataFile> files = transaction.ReadFiles();
  std::erase_if(files,
                [&](const DataFile& file) { return !written.contains(PartitionOf(table, file, context)); });
  return RemoveFiles(transaction, std::move(files));
}

}  // namespace

Stream Insert(const Target& target, const InsertSpec& spec) {
  Transaction transaction(target.table.log, target.state);
  if (target.is_also_read) transaction.ReadWholeTable();
  const std::string query = FittedQuery(transaction, target, spec);
  const DefinitionPtr table = transaction.definition();
  const bool is_dynamic =
      spec.overwrite && spec.dynamic_partitions && !spec.replace_where && !table->partition_fields().empty();
  std::optional<Expression> where = spec.replace_where;
  if (!where && spec.overwrite && !is_dynamic && !spec.partition.empty()) {
    where = PartitionCondition(target, table->schema(), spec.partition);
  }

  Metrics removed;
  std::vector<RowCheck> checks;
  EditCounts edit;
  if (where) {
    edit = DeleteRows(transaction, target, where);
  } else if (spec.overwrite && !is_dynamic) {
    removed = RemoveFiles(transaction, transaction.ReadFiles());
  }
  if (spec.replace_where) checks.push_back({Format("REPLACE WHERE ({})", where->text), where->text});
  Appended appended = AppendRows(transaction, target.queries, target.queries.Run(query), std::move(checks));
  if (is_dynamic) removed = RemoveWrittenPartitions(transaction);
  if (where) {
    appended.rows += edit.copied_rows;
    appended.files += edit.added_files;
    appended.bytes += edit.added_bytes;
    removed = {{"numRemovedFiles", edit.removed_files},
               {"numRemovedBytes", edit.removed_bytes},
               {"numDeletedRows", edit.deleted_rows},
               {"numCopiedRows", edit.copied_rows},
               {"numAddedChangeFiles", edit.change_files + appended.change_files}};
  }

  Operation operation = WriteOperation(*table, spec.overwrite || where, appended, removed);
  if (where) operation.parameters.Add("predicate", where->text);
  if (is_dynamic) operation.parameters.Add("isDynamicPartitionOverwrite", true);
  if (!transaction.is_empty()) transaction.Commit(operation);
  return NoResult();
}

}  // namespace upriver
