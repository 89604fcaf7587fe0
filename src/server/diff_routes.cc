// Changed rows: of a commit, between two versions, on a branch, and of some rows through all their history.

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/status.h"
#include "compare/definition_diff.h"
#include "compare/shared_chunks.h"
#include "ops/investigate/diff.h"
#include "ops/investigate/show_commit.h"
#include "protocol/arrow_types.h"
#include "render/diff_json.h"
#include "server/diff_spool.h"
#include "server/kept_diff.h"
#include "server/routes.h"
#include "table/reference.h"

namespace upriver::server {
namespace {

template <typename Changes>
PageJson KeepAll(const Call& call, Changes& changes) {
  return KeepDiff(call, changes.codec(), [&](const auto& visit) {
    while (const auto change = changes.Next()) visit(*change);
  });
}

/// The table's present key serves an old version too, unless that lacks its columns.
std::vector<std::string> KeyForVersion(const Call& call, const TableState& state) {
  const std::vector<std::string> key = call.Key();
  const auto is_there = [&](const std::string& name) {
    return state.definition().schema().Find(name) != nullptr;
  };
  return !call.Texts("key").empty() || std::ranges::all_of(key, is_there) ? key : call.KeyOf(state);
}

PageJson KeepComparison(const Call& call, const TableHandle& table, Comparison comparison,
                        const TableState& to) {
  comparison.rows = WithoutCopiedRows(table, comparison);
  const RowCodec codec(comparison.schema(), KeyForVersion(call, to));
  RowChanges changes(table.shared_context(), RowDiff(table, comparison, codec), RepeatedKeys::kLeaveUnpaired);
  return KeepAll(call, changes);
}

PageJson DiffOfCommit(const Call& call, Version version) {
  const TableHandle table = call.handle();
  const LogListing listing = table.log().ListTable(ListDetail::kTimes);
  const StatePtr state = table.At(listing, version);
  PageJson diff = KeepComparison(call, table, ComparisonOfCommit(table, listing, *state), *state);
  if (version == 0) return diff;
  const StatePtr before = table.At(listing, version - 1);
  diff["schemaChanges"] = TextsJson(DefinitionChanges(before->definition(), state->definition()));
  return diff;
}

PageJson DiffOfRange(const Call& call) {
  const TableHandle table = call.handle();
  const StatePtr from = ResolveState(table, call.RequiredVersion("from"));
  const StatePtr to = ResolveState(table, call.RequiredVersion("to"));
  PageJson diff;
  if (call.Text("where").empty()) {
    diff = KeepComparison(call, table, Comparison::OfVersions(table, *from, *to), *to);
  } else {
    const DiffOptions options{.key = KeyForVersion(call, *to), .where = call.Text("where")};
    StreamedChanges changes(Diff(table, from, table, to, options), options.key);
    diff = KeepAll(call, changes);
  }
  diff["schemaChanges"] = TextsJson(DefinitionChanges(from->definition(), to->definition()));
  return diff;
}

PageJson DiffOfBranch(const Call& call) {
  const DiffOptions options{.key = call.Key(), .where = call.Text("where")};
  StreamedChanges changes(call.table().DiffBranch(call.Text("branch"), options), options.key);
  return KeepAll(call, changes);
}

/// One row of `blame`'s result, or the two of an update.
struct RowEvent {
  RowChange change;
  Batch commit;  ///< The columns that say which commit it was.
};

}  // namespace

PageJson KeepDiff(const Call& call, const RowCodec& codec, const ForEachChange& for_each_change) {
  constexpr std::int64_t kChangesPerStep = 4096;
  const auto spool = std::make_shared<DiffSpool>(codec);
  ProgressMeter progress(call.context(), "counting changed rows", 0);
  std::int64_t seen = 0;
  for_each_change([&](const RowChange& change) {
    spool->Add(change);
    if (++seen % kChangesPerStep == 0) progress.Advance(kChangesPerStep);
  });
  spool->Finish();
  return {{"id", call.lake().diffs.Put(spool)}, {"summary", DiffSummaryJson(codec, spool->counts())}};
}

PageJson OpenDiff(const Call& call) {
  if (!call.Text("branch").empty()) return DiffOfBranch(call);
  if (const auto version = call.Count("version")) return DiffOfCommit(call, *version);
  return DiffOfRange(call);
}

PageJson RowsOfDiff(const Call& call) {
  constexpr std::int64_t kMostRowsOfPage = 500;
  const std::shared_ptr<const DiffSpool> spool = call.lake().diffs.Get(call.Text("id"));
  const ChangeFilter filter{.kind = call.Text("kind"), .column = call.Text("column")};
  const std::vector<RowChange> page =
      spool->Read(filter, call.Count("offset").value_or(0),
                  std::min(call.Count("limit").value_or(kMostRowsOfPage), kMostRowsOfPage));
  return {{"rows", DiffRowsJson(spool->codec(), page, call.context().zone())},
          {"total", spool->Count(filter)}};
}

PageJson HistoryOfRows(const Call& call) {
  constexpr std::size_t kMostEvents = 1000;
  // After the table's columns come the type of change and these.
  const std::vector<std::string> stamps = {"version", "timestamp", "operation", "userName", "userMetadata"};
  const BlameOptions options{.key = call.Key(), .where = call.Text("where"), .messages = true};
  const Stream rows = call.table().Blame(options);
  const int type_column = rows->schema()->num_fields() - static_cast<int>(stamps.size()) - 1;
  Type columns = FromArrowSchema(*rows->schema());
  columns.fields.resize(type_column);
  const RowCodec codec(columns, options.key);
  std::vector<int> stamp_columns(stamps.size());
  std::iota(stamp_columns.begin(), stamp_columns.end(), type_column + 1);

  std::deque<RowEvent> events;  // Newest first.
  std::int64_t total = 0;
  std::optional<std::string> before;
  while (const Batch batch = Next(rows)) {
    const auto encoded = std::static_pointer_cast<arrow::BinaryArray>(codec.Encode(*batch));
    const auto types = std::static_pointer_cast<arrow::StringArray>(batch->column(type_column));
    const Batch commits = Unwrap(Unwrap(batch->SelectColumns(stamp_columns))->RenameColumns(stamps));
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      const std::string_view type = types->GetView(row);
      const bool is_old = type == "update_preimage" || type == "delete";
      if (is_old) before = encoded->GetString(row);
      if (type == "update_preimage") continue;
      events.push_front({{.before = std::exchange(before, std::nullopt),
                          .after = is_old ? std::nullopt : std::optional(encoded->GetString(row))},
                         commits->Slice(row, 1)});
      if (events.size() > kMostEvents) events.pop_back();
      ++total;
    }
  }

  const Zone& zone = call.context().zone();
  PageJson list = PageJson::array();
  for (const RowEvent& event : events) {
    list.push_back({{"commit", RecordsJson(StreamOf(event.commit->schema(), {event.commit}), zone)[0]},
                    {"row", DiffRowsJson(codec, std::span(&event.change, 1), zone)[0]}});
  }
  return {{"columns", DiffSummaryJson(codec, ChangeCounts(codec))["columns"]},
          {"events", std::move(list)},
          {"total", total}};
}

}  // namespace upriver::server
