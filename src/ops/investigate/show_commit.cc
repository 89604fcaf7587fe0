#include "ops/investigate/show_commit.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/status.h"
#include "base/text.h"
#include "compare/change_result.h"
#include "compare/commit_effect.h"
#include "compare/definition_diff.h"
#include "compare/leaf_cells.h"
#include "ops/look/commit_search.h"
#include "table/reference.h"

namespace upriver {
namespace {

struct ShownChanges {
  CommitRows rows;
  ArrayPtr by_column;
  ArrayPtr first_rows;
};

ArrayPtr OneMapOfCounts(const std::vector<std::pair<std::string, std::int64_t>>& counts) {
  const auto names = std::make_shared<arrow::StringBuilder>();
  const auto rows = std::make_shared<arrow::Int64Builder>();
  arrow::MapBuilder map(arrow::default_memory_pool(), names, rows);
  Check(map.Append());
  for (const auto& [name, count] : counts) {
    Check(names->Append(name));
    Check(rows->Append(count));
  }
  return Unwrap(map.Finish());
}

ShownChanges ReadShownChanges(const TableHandle& table, const Comparison& comparison,
                              const ShowOptions& options) {
  const RowCodec codec(comparison.schema(), options.key);
  NestedChangeCounts counts(codec);
  std::vector<std::string> rows;
  arrow::StringBuilder types;
  const auto keep = [&](const std::string& row, std::string_view type) {
    rows.push_back(row);
    Check(types.Append(type));
  };
  std::int64_t left = options.limit;
  RowChanges changes(table.shared_context(), RowDiff(table, comparison, codec), RepeatedKeys::kLeaveUnpaired);
  while (const auto change = changes.Next()) {
    counts.Add(*change);
    for (std::int64_t copy = 0; copy < change->count && left > 0; ++copy, --left) {
      if (change->before) keep(*change->before, change->after ? "update_preimage" : "delete");
      if (change->after) keep(*change->after, change->before ? "update_postimage" : "insert");
    }
  }
  const ChangeCounts& totals = counts.totals();
  if (!codec.has_key() && totals.inserts > 0 && totals.deletes > 0) {
    table.context().Note(
        "an update counts as a delete and an insert; give a key to count updates, by column");
  }
  arrow::ArrayVector columns = codec.Decode(rows);
  columns.push_back(Unwrap(types.Finish()));
  const ChangeResult result(table.context(), codec.schema());
  const arrow::ListScalar list(Unwrap(arrow::StructArray::Make(columns, result.schema()->fields())));
  return {{.inserted = totals.inserts, .updated = totals.updates, .deleted = totals.deletes},
          OneMapOfCounts(counts.ByColumn()),
          Unwrap(arrow::MakeArrayFromScalar(list, 1))};
}

}  // namespace

Comparison ComparisonOfCommit(const TableHandle& table, const LogListing& listing, const TableState& state) {
  if (state.version() > 0) {
    Comparison comparison = Comparison::OfVersions(table, *table.At(listing, state.version() - 1), state);
    // A commit that only rearranged files changed no row, and reading them all would only confirm it.
    const Actions actions = table.log().ReadCommit(state.version());
    if (!actions.metadata && std::ranges::none_of(actions.adds, &DataFile::data_change) &&
        std::ranges::none_of(actions.removes, &DataFile::data_change)) {
      comparison.rows.before.reads.clear();
      comparison.rows.after.reads.clear();
    }
    return comparison;
  }
  const FileDiff files = CommitWalk(table, listing, 0).ReadTo(0)[0].changed;
  RequireFiles(table, files, "show");
  return Comparison::InColumnsOf(table, files, state.definition());
}

Stream ShowCommit(const TableHandle& table, const Ref& ref, const ShowOptions& options) {
  if (options.limit < 0) {
    throw Error(ErrorCode::kInvalidArgument, Format("cannot show {} changes", options.limit),
                "give a limit of 0 or more");
  }
  const Version version = ResolveVersion(table, ref);
  Timeline timeline(table);
  if (timeline.listing().FindCommit(version) == nullptr) {
    table.At(version);  // Says so if there is no such version.
    throw Error(ErrorCode::kVersionUnavailable, Format("the commit file of version {} is gone", version),
                "`upriver history` lists the commits that remain");
  }
  ShownChanges changes{.by_column = Unwrap(arrow::MakeArrayOfNull(OneMapOfCounts({})->type(), 1)),
                       .first_rows = Unwrap(arrow::MakeArrayOfNull(
                           arrow::list(arrow::struct_({arrow::field(kChangeType.name, arrow::utf8())})), 1))};
  std::vector<std::string> property_changes;
  try {
    const StatePtr state = table.At(timeline.listing(), version);
    if (version > 0) {
      const StatePtr before = table.At(timeline.listing(), version - 1);
      property_changes = SettingChanges(before->definition(), state->definition());
    }
    changes = ReadShownChanges(table, ComparisonOfCommit(table, timeline.listing(), *state), options);
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    table.context().Warn(Format("the counts come from the log, and no rows are shown: {}", error.what()));
  }
  const std::shared_ptr<arrow::Scalar> settings =
      property_changes.empty() ? arrow::MakeNullScalar(arrow::utf8())
                               : std::make_shared<arrow::StringScalar>(Join(property_changes, "; "));
  Batch row = DescribeCommit(table, timeline, version, changes.rows);
  row = Unwrap(row->AddColumn(row->num_columns(), "property_change",
                              Unwrap(arrow::MakeArrayFromScalar(*settings, 1))));
  row = Unwrap(row->AddColumn(row->num_columns(), "column_changes", changes.by_column));
  row = Unwrap(row->AddColumn(row->num_columns(), "first_rows", changes.first_rows));
  return StreamOf(row->schema(), {row});
}

}  // namespace upriver
