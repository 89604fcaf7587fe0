#include "ops/change/optimize.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/parallel.h"
#include "base/result_builder.h"
#include "base/text.h"
#include "edit/file_editor.h"
#include "edit/partition_match.h"
#include "engine/conditions.h"
#include "protocol/clustering.h"
#include "retention/guards.h"
#include "write/commit_stamps.h"
#include "write/partitioning.h"
#include "write/write_gate.h"

namespace upriver {
namespace {

/// Files of one partition that are rewritten together.
using Bin = std::vector<DataFile>;

bool HasManyDeletedRows(const TableHandle& table, const DataFile& file) {
  constexpr std::int64_t kOneIn = 20;
  return file.deleted_rows() > 0 && file.deleted_rows() * kOneIn > table.files().CountStoredRows(file);
}

/// Two spellings of a timestamp may be one partition in our zone and two in another's, so their files stay
/// apart.
PartitionKey PartitionForEveryReader(const TableDefinition& definition, const DataFile& file,
                                     const Context& context) {
  PartitionKey key = PartitionOf(definition, file, context);
  for (const Field& field : definition.partition_fields()) {
    const auto text = FindValue(file.partition_values, definition.PhysicalName(field));
    if (field.type.kind == Type::kTimestamp) key.emplace_back(Int128{text && text->ends_with('Z')});
  }
  return key;
}

/// Packs files in the order they were added, which keeps the ranges of their statistics apart.
void PackSmallFiles(const TableHandle& table, const Bin& partition, std::int64_t target_bytes,
                    std::vector<Bin>& bins) {
  Bin bin;
  std::int64_t bytes = 0;
  const auto close = [&] {
    if (bin.size() > 1 || (bin.size() == 1 && HasManyDeletedRows(table, bin[0]))) bins.push_back(bin);
    bin.clear();
    bytes = 0;
  };
  for (const DataFile& file : partition) {
    // Only the implementation that clustered a file may cluster it again.
    if (!file.clustering_provider.empty() ||
        (file.size_bytes >= target_bytes && !HasManyDeletedRows(table, file)))
      continue;
    if (bytes + file.size_bytes > target_bytes) close();
    bin.push_back(file);
    bytes += file.size_bytes;
  }
  close();
}

std::vector<ColumnPath> ZOrderColumns(const TableDefinition& definition,
                                      const std::vector<std::string>& names) {
  std::vector<ColumnPath> columns;
  for (const std::string& name : names) {
    const Type& schema = definition.schema();
    columns.push_back(
        SpelledPath(schema, schema.Find(name) != nullptr ? ColumnPath{name} : Split(name, '.')));
    if (definition.IsPartition(schema.Get(columns.back()[0]))) {
      throw Error(ErrorCode::kInvalidArgument, Format("cannot Z-order by the partition column '{}'", name),
                  "its rows are already together; leave it out");
    }
  }
  return columns;
}

/// Orders by the interleaved bits of each column's rank, so that skewed columns count as much as even ones.
std::string ZOrderQuery(const std::string& relation, const std::vector<ColumnPath>& columns) {
  std::vector<std::string> values;
  for (ColumnPath path : columns) {
    std::ranges::transform(path, path.begin(), QuoteIdentifier);
    values.push_back("t." + Join(path, "."));
  }
  if (values.size() == 1) return Format("SELECT * FROM {} AS t ORDER BY {}", relation, values[0]);
  const int count = static_cast<int>(values.size());
  const int bits = std::clamp(62 / count, 1, 16);
  std::vector<std::string> names;
  std::vector<std::string> ranks;
  std::vector<std::string> terms;
  for (int i = 0; i < std::min(count, 62); ++i) {
    names.push_back(Format("_upriver_rank{}", i));
    ranks.push_back(Format("CAST(percent_rank() OVER (ORDER BY {}) * {} AS BIGINT) AS {}", values[i],
                           (1 << bits) - 1, names[i]));
    for (int bit = 0; bit < bits; ++bit)
      terms.push_back(Format("((({} >> {}) & 1) << {})", names[i], bit, bit * count + i));
  }
  return Format("SELECT * EXCLUDE ({}) FROM (SELECT *, {} FROM {} AS t) ORDER BY {}", Join(names),
                Join(ranks), relation, Join(terms, " | "));
}

std::vector<DataFile> RewriteBin(const TableHandle& table, const TableState& state, const Bin& bin,
                                 const std::vector<ColumnPath>& order, bool parallel) {
  const DefinitionPtr& definition = state.shared_definition();
  std::vector<FileRead> reads;
  std::int64_t expected = 0;
  for (const DataFile& file : bin) {
    reads.push_back({file});
    expected += table.files().CountStoredRows(file) - file.deleted_rows();
  }
  const SourcePtr source =
      FilesSource(table, state.version(),
                  {.definition = definition, .row_ids = definition->preserves_row_ids()}, std::move(reads));
  const Queries queries(table);
  const Stream rows =
      order.empty() ? ReadSource(table.shared_context(), source, AllColumns(source->schema()))
                    : Conformed(queries.Run(ZOrderQuery(queries.Bind(source), order)), source->schema());
  DataWriter writer(table, definition, {.hidden = RowIdFields(*definition), .parallel = parallel});
  writer.SpellPartitionsAs(bin[0]);
  while (const Batch batch = Next(rows)) writer.Write(batch);
  if (writer.rows() != expected) {
    throw Error(ErrorCode::kCorrupt,
                Format("cannot optimize {}: files that the log says hold {} hold {}", table.root(),
                       Plural(expected, "row"), writer.rows()),
                "nothing was committed; `upriver verify --deep` names them");
  }
  return writer.Finish();
}

std::vector<std::int64_t> SortedSizes(const std::vector<DataFile>& files) {
  std::vector<std::int64_t> sizes;
  for (const DataFile& file : files) sizes.push_back(file.size_bytes);
  std::ranges::sort(sizes);
  return sizes;
}

std::int64_t Sum(const std::vector<std::int64_t>& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
}

Operation OptimizeOperation(const OptimizeOptions& options, const Actions& actions) {
  const auto added = SortedSizes(actions.adds);
  const auto quartile = [&](std::size_t i) {
    return added.empty() ? 0 : added[std::min(added.size() * i / 4, added.size() - 1)];
  };
  Operation operation{"OPTIMIZE"};
  operation.parameters
      .Add("predicate",
           ListJson(options.where.empty() ? std::vector<std::string>() : std::vector{options.where}))
      .Add("zOrderBy", ListJson(options.zorder_by))
      .Add("auto", false);
  operation.metrics = {
      {"numAddedFiles", std::ssize(added)},
      {"numRemovedFiles", std::ssize(actions.removes)},
      {"numAddedBytes", Sum(added)},
      {"numRemovedBytes", Sum(SortedSizes(actions.removes))},
      {"minFileSize", quartile(0)},
      {"p25FileSize", quartile(1)},
      {"p50FileSize", quartile(2)},
      {"p75FileSize", quartile(3)},
      {"maxFileSize", quartile(4)},
      {"numDeletionVectorsRemoved", std::ranges::count_if(actions.removes, &DataFile::deleted_rows)}};
  return operation;
}

Stream OptimizeResult(const std::string& root, const Actions& actions, std::int64_t considered,
                      std::int64_t bins) {
  const auto number = [](const char* name) { return arrow::field(name, arrow::int64()); };
  const auto sizes_type = arrow::struct_({number("min"), number("max"), arrow::field("avg", arrow::float64()),
                                          number("totalFiles"), number("totalSize")});
  const auto sizes_of = [](const std::vector<DataFile>& files) {
    const auto sizes = SortedSizes(files);
    if (sizes.empty()) return Cell(std::vector<Cell>{{}, {}, 0.0, 0, 0});
    return Cell(std::vector<Cell>{sizes.front(), sizes.back(),
                                  static_cast<double>(Sum(sizes)) / static_cast<double>(sizes.size()),
                                  sizes.size(), Sum(sizes)});
  };
  ResultBuilder result(
      {arrow::field("path", arrow::utf8()),
       arrow::field("metrics",
                    arrow::struct_({number("numFilesAdded"), number("numFilesRemoved"),
                                    arrow::field("filesAdded", sizes_type),
                                    arrow::field("filesRemoved", sizes_type), number("numBins"),
                                    number("totalConsideredFiles"), number("totalFilesSkipped")}))});
  result.Add({root, Cell(std::vector<Cell>{actions.adds.size(), actions.removes.size(),
                                           sizes_of(actions.adds), sizes_of(actions.removes), bins,
                                           considered, considered - std::ssize(actions.removes)})});
  return result.Finish();
}

void RequirePartitionCondition(const TableDefinition& definition, const std::string& where) {
  for (const auto& name : ColumnReferences(where)) {
    if (definition.IsPartition(definition.schema().Get(name[0]))) continue;
    throw Error(ErrorCode::kInvalidArgument,
                Format("OPTIMIZE chooses whole partitions, and '{}' is not a partition column", name[0]),
                "use only partition columns in the condition");
  }
}

/// The files of the partitions that match. Skipping by statistics would keep any that it cannot rule out.
std::vector<DataFile> ChosenFiles(const TableHandle& table, const TableState& state,
                                  const std::string& where) {
  const Type& schema = state.definition().schema();
  const Queries queries(table);
  std::vector<DataFile> files =
      state.Files(table.context(), FileDetail::kEverything, PredicateOf(where, schema, queries)).ToVector();
  if (where.empty()) return files;
  return MatchingPartitions(state.definition(), std::move(files), queries, "t",
                            ConditionSql(where, schema, queries), table.context());
}

}  // namespace

OptimizePlan PlanOptimize(const TableHandle& table, const OptimizeOptions& options) {
  const StatePtr state = table.Latest();
  const TableDefinition& definition = state->definition();
  RequireChangeable(table, definition.protocol());
  RequireNoLiquid(definition.protocol(), "optimize");
  RequireUpkeepAllowed(table, Upkeep::kRewriteFiles, "optimize");
  if (!options.where.empty()) RequirePartitionCondition(definition, options.where);
  std::vector<ColumnPath> order = ClusteringColumns(definition, state->Domains(table.context()));
  if (!order.empty() && !options.zorder_by.empty()) {
    throw Error(ErrorCode::kInvalidArgument, "a clustered table is ordered by its clustering columns",
                "leave out ZORDER BY");
  }
  if (order.empty()) order = ZOrderColumns(definition, options.zorder_by);

  // Only the files that it rewrites matter to it, so it records no read.
  const std::vector<DataFile> files = ChosenFiles(table, *state, options.where);
  std::map<PartitionKey, Bin> partitions;
  for (const DataFile& file : files)
    partitions[PartitionForEveryReader(definition, file, table.context())].push_back(file);
  std::vector<Bin> bins;
  for (const auto& [values, partition] : partitions) {
    if (options.zorder_by.empty()) {
      PackSmallFiles(table, partition, TargetFileBytes(definition.properties()), bins);
    } else {
      bins.push_back(partition);
    }
  }

  return {state, options, std::ssize(files), std::move(bins), std::move(order)};
}

Actions Apply(const TableHandle& table, const OptimizePlan& plan) {
  const std::vector<Bin>& bins = plan.bins;
  const std::vector<ColumnPath>& order = plan.order;
  Transaction transaction(table, plan.state);
  std::vector<std::vector<DataFile>> written(bins.size());
  ProgressMeter progress(table.context(), "optimizing", std::ssize(bins));
  ParallelFor(bins.size(), order.empty() ? table.context().threads() : 1, [&](std::size_t i) {
    written[i] = RewriteBin(table, *plan.state, bins[i], order, bins.size() == 1 || !order.empty());
    progress.Advance();
  });
  for (std::size_t i = 0; i < bins.size(); ++i) {
    for (const DataFile& file : bins[i]) transaction.Remove(file, false);
    for (DataFile& file : written[i]) {
      file.data_change = false;
      transaction.Add(std::move(file));
    }
  }
  if (!transaction.is_empty()) transaction.Commit(OptimizeOperation(plan.options, transaction.actions()));
  return transaction.actions();
}

Stream Optimize(const TableHandle& table, const OptimizeOptions& options) {
  table.context().RequireWritable("change " + table.root());
  const OptimizePlan plan = PlanOptimize(table, options);
  return OptimizeResult(table.root(), Apply(table, plan), plan.considered_files, std::ssize(plan.bins));
}

}  // namespace upriver
