#include "distributed/read_plan.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "compare/change_result.h"
#include "distributed/change_task.h"
#include "distributed/entries.h"
#include "distributed/scan_task.h"
#include "engine/conditions.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "table/reference.h"

namespace upriver {
namespace {

using Kind = CommitChanges::Kind;

/// A task for each file, unless the two sides must meet to be compared.
void AddTasks(ReadPlan& plan, const std::string& root, ChangedRows changes) {
  RowCandidates& rows = changes.comparison.rows;
  const auto add = [&] {
    std::int64_t bytes = 0;
    for (const VersionRows* side : {&rows.before, &rows.after}) {
      for (const FileRead& read : side->reads) bytes += read.file.size_bytes;
    }
    plan.tasks.push_back({ChangeTaskText(root, changes), bytes});
  };
  if (changes.kind == Kind::kToCompare) return add();
  std::array reads = {std::exchange(rows.before.reads, {}), std::exchange(rows.after.reads, {})};
  for (std::size_t side = 0; side < reads.size(); ++side) {
    std::vector<FileRead>& own = side == 0 ? rows.before.reads : rows.after.reads;
    for (FileRead& read : reads[side]) {
      own.push_back(std::move(read));
      add();
      own.clear();
    }
  }
}

ReadPlan EmptyChanges(const Context& context, const Type& columns) {
  return {FromArrowSchema(*ChangeResult(context, columns, {kCommitVersion, kCommitTimestamp}).schema())};
}

template <typename Wanted>
ReadPlan PlanCommits(const TableHandle& table, const ChangesOptions& options, const Wanted& wanted) {
  ChangesPlan commits(table, options, MissingFeed::kDerive);
  ReadPlan plan = EmptyChanges(table.context(), commits.definition().schema());
  for (const CommitChanges& commit : commits.Next()) {
    if (wanted(commit))
      AddTasks(plan, table.root(),
               {commit.version, commit.timestamp, commit.kind, commit.InColumnsOf(commits.definition())});
  }
  return plan;
}

Batch Entries(const ArrowSchemaPtr& schema, const RowCodec& codec, const arrow::RecordBatch& encoded,
              char mark) {
  const auto rows = std::static_pointer_cast<arrow::BinaryArray>(encoded.column(0));
  arrow::BinaryBuilder entries;
  arrow::Int64Builder buckets;
  std::string entry;
  for (std::int64_t i = 0; i < rows->length(); ++i) {
    const std::string_view key = codec.Key(rows->GetView(i));
    Check(buckets.Append(BucketOf(key)));
    Check(entries.Append(entry.assign(rows->GetView(i)) += mark));
  }
  return arrow::RecordBatch::Make(schema, rows->length(),
                                  {Unwrap(entries.Finish()), Unwrap(buckets.Finish())});
}

}  // namespace

ReadPlan PlanRead(const TableHandle& table, const StatePtr& state, const ScanOptions& options) {
  const Type& schema = state->definition().schema();
  const Predicate predicate = PredicateOf(options.where, schema, Queries(table));
  ReadPlan plan{options.columns.empty() ? schema : Type{Type::kStruct}};
  for (const std::string& name : options.columns) plan.schema.fields.push_back(schema.Get(name));
  std::vector<std::string> named;
  if (!options.where.empty()) {
    for (const auto& parts : ColumnReferences(options.where))
      named.insert(named.end(), parts.begin(), parts.end());
  }
  std::vector<int> columns = AllColumns(schema);
  std::erase_if(columns, [&](int column) {
    const std::string& name = schema.fields[column].name;
    return plan.schema.Find(name) == nullptr &&
           std::ranges::none_of(named, [&](const std::string& part) { return EqualsIgnoreCase(part, name); });
  });
  std::vector<std::string> tasks = PlanScanTasks(table, state, columns, predicate);
  const std::int64_t bytes = state->Files(table.context(), FileDetail::kIdentity, predicate).size_bytes();
  for (std::string& task : tasks) plan.tasks.push_back({std::move(task), bytes / std::ssize(tasks)});
  return plan;
}

ReadPlan PlanChanges(const TableHandle& table, const ChangesOptions& options) {
  return PlanCommits(table, options, [](const CommitChanges&) { return true; });
}

ReadPlan PlanInserts(const TableHandle& table, const StatePtr& state) {
  const DefinitionPtr& definition = state->shared_definition();
  const Version version = state->version();
  FileDiff files{{version, definition}, {version, definition, FilesToRead(table, *state, {})}};
  ReadPlan plan = EmptyChanges(table.context(), definition->schema());
  AddTasks(plan, table.root(),
           {version, Timeline(table).TimeOf(version).value_or(Time()), Kind::kAsTheyStand,
            Comparison::InColumnsOf(table, std::move(files), *definition)});
  return plan;
}

ReadPlan PlanAppends(const TableHandle& table, const ChangesOptions& options, bool skip_others) {
  return PlanCommits(table, options, [&](const CommitChanges& commit) {
    const bool only_adds = commit.kind == Kind::kAsTheyStand && commit.rows.before.reads.empty();
    if (only_adds || skip_others) return only_adds;
    throw Error(
        ErrorCode::kUnsupported,
        Format("version {} changed or deleted rows, which a stream of new rows cannot show", commit.version),
        "set readChangeFeed to see such changes, or skipChangeCommits to pass over them");
  });
}

Stream ReadChangeTask(const ContextPtr& context, const StorePtr& store, const EnginePtr& engine,
                      std::string_view task) {
  auto [root, commit] = ChangeTask::Parse(task);
  const TableHandle table(context, store, root, engine);
  const Type columns = commit.comparison.schema();
  const ChangeResult result(*context, columns, {kCommitVersion, kCommitTimestamp});
  const ChangeResult::Stamp stamp = StampOf(commit.version, commit.timestamp);
  if (commit.kind == Kind::kToCompare) {
    return result.Of({context, RowDiff(table, commit.comparison, RowCodec(columns, {}))}, stamp);
  }
  return result.Read(table, PartsOf(table, result, commit.kind, std::move(commit.comparison), stamp));
}

ReadPlan PlanDiff(const TableHandle& table, const DiffOptions& options) {
  Comparison comparison =
      Comparison::OfVersions(table, *ResolveState(table, options.from), *ResolveState(table, options.to));
  const RowCodec codec(comparison.schema(), options.key);
  ReadPlan plan{.schema = comparison.schema(),
                .needs_shuffle = codec.has_key() || !comparison.rows.is_one_sided()};
  AddTasks(plan, table.root(), {.comparison = std::move(comparison)});
  return plan;
}

Stream ReadDiffTask(const ContextPtr& context, const StorePtr& store, std::string_view task,
                    const std::vector<std::string>& key) {
  const auto [root, changes] = ChangeTask::Parse(task);
  const Comparison& comparison = changes.comparison;
  const bool is_after = comparison.rows.before.reads.empty();
  const SourcePtr rows =
      (is_after ? comparison.rows.after : comparison.rows.before).Source({context, store, root});
  const RowCodec codec(comparison.schema(), key);
  const auto next =
      EncodedRows(context, (is_after ? comparison.after : comparison.before).Apply(rows), codec, nullptr);
  const ArrowSchemaPtr schema =
      ToArrowSchema(Type::Struct({{"entry", {Type::kBinary}}, {"bucket", {Type::kLong}}}));
  return MakeStream(schema, [=]() -> Batch {
    const Batch encoded = next();
    return encoded ? Entries(schema, codec, *encoded, kSideMarks[is_after ? 1 : 0]) : nullptr;
  });
}

Stream FinishDiff(const ContextPtr& context, const Type& schema, const std::vector<std::string>& key,
                  const Stream& sorted_entries) {
  const auto next = [sorted_entries, entries = std::shared_ptr<arrow::BinaryArray>(),
                     row = std::int64_t{0}]() mutable -> std::optional<std::string_view> {
    for (; !entries || row == entries->length(); row = 0) {
      const Batch batch = Next(sorted_entries);
      if (!batch) return std::nullopt;
      entries = std::static_pointer_cast<arrow::BinaryArray>(Conform(batch->column(0), {Type::kBinary}));
    }
    return entries->GetView(row++);
  };
  return ChangeResult(*context, schema).Of({context, NetRows(RowCodec(schema, key), next)});
}

}  // namespace upriver
