#include "ops/investigate/diff.h"

#include <arrow/array/array_binary.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/result_builder.h"
#include "base/text.h"
#include "compare/change_result.h"
#include "compare/column_choice.h"
#include "compare/definition_diff.h"
#include "compare/leaf_cells.h"
#include "compare/shared_chunks.h"
#include "edit/file_edits.h"
#include "engine/conditions.h"
#include "storage/places.h"
#include "table/reference.h"

namespace upriver {
namespace {

struct DiffSide {
  SourcePtr stored;  ///< Null if it has no rows.
  Alignment alignment;

  SourcePtr InColumns(const Type& columns) const {
    return stored ? Narrowed(alignment, columns).Apply(stored) : nullptr;
  }
};
using DiffSides = std::array<DiffSide, 2>;

Stream DiffSummary(const RowCodec& codec, const NestedChangeCounts& counts) {
  ResultBuilder result({arrow::field("change", arrow::utf8()), arrow::field("column", arrow::utf8()),
                        arrow::field("rows", arrow::int64())});
  result.Add({"insert", {}, counts.totals().inserts});
  result.Add({"delete", {}, counts.totals().deletes});
  if (codec.has_key()) result.Add({"update", {}, counts.totals().updates});
  for (const auto& [column, rows] : counts.ByColumn()) result.Add({"update", column, rows});
  return result.Finish();
}

std::int64_t CountRows(const TableHandle& table, const SourcePtr& rows) {
  std::int64_t count = 0;
  if (!rows) return count;
  const Stream batches = ReadSource(table.shared_context(), rows, {});
  while (const Batch batch = Next(batches)) count += batch->num_rows();
  return count;
}

RowDiff DiffOfAllRows(const TableHandle& table, const DiffSides& sides, const RowCodec& codec) {
  const auto read = [&](const DiffSide& side) -> std::function<Batch()> {
    if (!side.stored) return nullptr;
    return EncodedRows(table.shared_context(), side.InColumns(codec.schema()), codec, nullptr);
  };
  return {table.shared_context(), codec, read(sides[0]), read(sides[1])};
}

/// With a key, a row is compared if it matches on either side, so that an update which moves it into or out
/// of the condition is still an update.
RowDiff DiffOfMatchingRows(const TableHandle& table, const DiffSides& sides, const RowCodec& codec,
                           const std::string& where) {
  const Queries queries(table);
  const std::string condition = ConditionSql(where, sides[1].alignment.target, queries);
  std::vector<std::string> columns;
  std::vector<std::string> key;
  std::vector<std::string> same_key;
  for (const Field& field : codec.fields()) {
    const std::string name = QuoteIdentifier(field.name);
    columns.push_back("t." + name);
    if (key.size() == codec.key_columns()) continue;
    key.push_back(columns.back());
    same_key.push_back(Format("t.{0} IS NOT DISTINCT FROM k.{0}", name));
  }
  std::array<std::string, 2> relations;
  std::vector<std::string> matching_keys;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (!sides[i].stored) continue;
    relations[i] = queries.Bind(sides[i].alignment.Apply(sides[i].stored));
    matching_keys.push_back(Format("SELECT {} FROM {} AS t WHERE {}", Join(key), relations[i], condition));
  }
  std::string filter = "WHERE " + condition;
  if (codec.has_key() && matching_keys.size() == 2) {
    filter = Format("SEMI JOIN {} AS k ON {}", queries.Materialize(Join(matching_keys, " UNION ALL ")),
                    Join(same_key, " AND "));
  }
  const auto read = [&](const std::string& relation) -> std::function<Batch()> {
    if (relation.empty()) return nullptr;
    const Stream rows = Conformed(
        queries.Run(Format("SELECT {} FROM {} AS t {}", Join(columns), relation, filter)), codec.schema());
    return [rows, codec, schema = arrow::schema({arrow::field("row", arrow::binary())})]() -> Batch {
      const Batch batch = Next(rows);
      return batch ? arrow::RecordBatch::Make(schema, batch->num_rows(), {codec.Encode(*batch)}) : nullptr;
    };
  };
  return {table.shared_context(), codec, read(relations[0]), read(relations[1])};
}

/// Never parts the two rows of an update.
Stream FirstChanges(const Stream& rows, std::int64_t limit) {
  return MakeStream(rows->schema(), [rows, left = limit]() mutable -> Batch {
    const Batch batch = left > 0 ? Next(rows) : nullptr;
    if (!batch) return nullptr;
    const auto types = std::static_pointer_cast<arrow::StringArray>(batch->columns().back());
    std::int64_t taken = 0;
    for (; taken < batch->num_rows() && left > 0; ++taken) {
      if (types->GetView(taken) != "update_preimage") --left;
    }
    return batch->Slice(0, taken);
  });
}

Stream DiffOfSides(const TableHandle& table, const DiffSides& sides, const DiffOptions& options) {
  if (options.limit && (*options.limit < 0 || options.summary)) {
    throw Error(ErrorCode::kInvalidArgument,
                options.summary ? "a summary counts every change, so it takes no limit"
                                : Format("cannot show {} changes", *options.limit),
                "give a limit of 0 or more, without a summary");
  }
  const Context& context = table.context();
  const RowCodec codec(ChooseColumns(sides[1].alignment.target, options.columns, options.ignore, options.key),
                       options.key);
  const bool needs_comparing =
      codec.has_key() || !options.where.empty() || (sides[0].stored && sides[1].stored);
  const auto changes = [&] {
    return RowChanges(table.shared_context(), options.where.empty()
                                                  ? DiffOfAllRows(table, sides, codec)
                                                  : DiffOfMatchingRows(table, sides, codec, options.where));
  };
  if (!options.summary) {
    const ChangeResult result(context, codec.schema());
    std::vector<Source::Part> parts;
    for (std::size_t i = 0; i < sides.size() && !needs_comparing; ++i) {
      if (!sides[i].stored) continue;
      parts = result.PartsOf(sides[i].InColumns(codec.schema()), i == 0 ? "delete" : "insert");
    }
    const Stream rows = needs_comparing ? result.Of(changes()) : result.Read(table, std::move(parts));
    return Primed(options.limit ? FirstChanges(rows, *options.limit) : rows);
  }
  NestedChangeCounts counts(codec);
  if (needs_comparing) {
    for (RowChanges rows = changes(); const auto change = rows.Next();) counts.Add(*change);
  } else {
    counts.Add({.before = "", .count = CountRows(table, sides[0].stored)});
    counts.Add({.after = "", .count = CountRows(table, sides[1].stored)});
  }
  if (!codec.has_key() && counts.totals().inserts > 0 && counts.totals().deletes > 0) {
    context.Note("an update counts as a delete and an insert; give a key to count updates, by column");
  }
  return DiffSummary(codec, counts);
}

Stream DiffOfVersions(const TableHandle& table, const TableState& from, const TableState& to,
                      const DiffOptions& options) {
  Comparison comparison = Comparison::OfVersions(table, from, to);
  // Finding the copied rows looks at all columns of all files, and a narrower diff reads less than that.
  if (options.where.empty() && options.columns.empty())
    comparison.rows = WithoutCopiedRows(table, comparison);
  for (const std::string& change : DefinitionChanges(from.definition(), to.definition())) {
    table.context().Note(Format("from version {} to {}, {}", from.version(), to.version(), change));
  }
  const auto source = [&](const VersionRows& rows) {
    return rows.reads.empty() ? nullptr : rows.Source(table);
  };
  return DiffOfSides(table,
                     {DiffSide{source(comparison.rows.before), comparison.before},
                      DiffSide{source(comparison.rows.after), comparison.after}},
                     options);
}

/// A definition in which only its name identifies a column.
TableDefinition ByNameAlone(const TableDefinition& definition) {
  Metadata metadata = definition.metadata();
  metadata.properties.erase(kColumnMappingMode);
  return {definition.protocol(), std::move(metadata)};
}

}  // namespace

Stream Diff(const TableHandle& table, const DiffOptions& options) {
  const StatePtr from = ResolveState(table, options.from);
  const StatePtr to = ResolveState(table, options.to);
  return DiffOfVersions(table, *from, *to, options);
}

Stream Diff(const TableHandle& from_table, const StatePtr& from, const TableHandle& to_table,
            const StatePtr& to, const DiffOptions& options) {
  if (IsSamePlace(from_table.root(), to_table.root())) return DiffOfVersions(to_table, *from, *to, options);
  // A clone's renamed columns can be followed by how they are stored. Other tables share only names.
  TableDefinition first = from->definition();
  TableDefinition second = to->definition();
  const auto has_namesake = [&](const std::string& name) { return second.schema().Find(name) != nullptr; };
  if (std::ranges::any_of(Alignment(first, second).DroppedColumns(), has_namesake)) {
    first = ByNameAlone(first);
    second = ByNameAlone(second);
  }
  for (const std::string& change : SchemaChanges(first, second)) {
    to_table.context().Note(Format("from the first table to the second, {}", change));
  }
  auto [before, after] = Alignment::Both(first, second, "@first");
  if (const auto dropped = before.DroppedColumns(); !dropped.empty()) {
    to_table.context().Warn(Format("what only the first table has is not compared: {}", Join(dropped)));
  }
  return DiffOfSides(to_table,
                     {DiffSide{TableSource(from_table, from), std::move(before)},
                      DiffSide{TableSource(to_table, to), std::move(after)}},
                     options);
}

}  // namespace upriver
