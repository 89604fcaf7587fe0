#include "compare/row_diff.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_base.h>

#include "base/status.h"
#include "base/text.h"
#include "compare/run_matcher.h"
#include "compare/shared_chunks.h"
#include "protocol/arrow_types.h"
#include "scan/read_ahead.h"

// The idea. Files that both versions hold cannot differ, so only the others are read. Each of their rows is
// encoded as bytes that are equal just when the rows are, with the key first. A `RunMatcher` cancels most of
// the rows that were merely copied. The rest are marked with their side and sorted, which spills if it must.
//
// Sorting brings equal rows together, so `NetRows` can count each one's copies after less those before, and
// drop the rows that come to zero. It also brings the rows of one key together, so `RowChanges` need look no
// further than the next row to pair a delete with an insert as an update.

namespace upriver {
namespace {

ArrayPtr Choose(const arrow::Array& array, const std::vector<std::int64_t>& rows) {
  const auto builder = Unwrap(arrow::MakeBuilder(array.type()));
  const arrow::ArraySpan span(*array.data());
  for (const std::int64_t row : rows) Check(builder->AppendArraySlice(span, row, 1));
  return Unwrap(builder->Finish());
}

Batch Encode(const arrow::RecordBatch& batch, const RowCodec& codec, const KeySelection* only,
             const ArrowSchemaPtr& schema) {
  arrow::ArrayVector columns = {codec.Encode(batch)};
  columns.insert(columns.end(), batch.columns().begin() + std::ssize(codec.fields()), batch.columns().end());
  if (only != nullptr && only->is_exact()) {
    const auto encoded = std::static_pointer_cast<arrow::BinaryArray>(columns[0]);
    std::vector<std::int64_t> kept;
    for (std::int64_t row = 0; row < encoded->length(); ++row) {
      if (only->MayHold(codec.Key(encoded->GetView(row)))) kept.push_back(row);
    }
    for (ArrayPtr& column : columns) column = Choose(*column, kept);
  }
  return arrow::RecordBatch::Make(schema, columns[0]->length(), columns);
}

RowChange Unpaired(NetRow net) {
  RowChange change{.count = std::abs(net.count)};
  if (net.count < 0) {
    change.before = std::move(net.row);
  } else {
    change.after = std::move(net.row);
  }
  return change;
}

SortedEntries::Producer Unmatched(const Context& context, RunMatcher::Input before, RunMatcher::Input after,
                                  std::string infix) {
  const auto matcher =
      std::make_shared<RunMatcher>(std::move(before), std::move(after), MemoryShare(context, 3, 1 << 30));
  return [matcher, infix = std::move(infix)](const SortedEntries::Sink& add) {
    return matcher->Step(
        [&](int side, std::string_view row) { add({row, infix, kSideMarks.substr(side, 1)}); });
  };
}

}  // namespace

Comparison Comparison::OfVersions(const TableHandle& table, const TableState& from, const TableState& to) {
  const bool forward = from.version() <= to.version();
  const TableState& earlier = forward ? from : to;
  const TableState& later = forward ? to : from;
  auto [before, after] =
      Alignment::Both(earlier.definition(), later.definition(), Format("@v{}", earlier.version()));
  const bool whole = before.reinterprets_files();
  if (!forward) std::swap(before, after);
  FileDiff files = whole ? AllFiles(table, from, to) : DiffFiles(table, from, to, FileDetail::kIdentity);
  RequireFiles(table, files, "compare");
  return {CandidateRows(table, std::move(files), whole), std::move(before), std::move(after)};
}

Comparison Comparison::InColumnsOf(const TableHandle& table, FileDiff changed,
                                   const TableDefinition& columns) {
  Alignment before(*changed.before.definition, columns);
  Alignment after(*changed.after.definition, columns);
  // A restore can drop a column, or bring one back, in the files that it keeps too.
  const bool whole = (before.revives_column || after.revives_column) && before.source != after.source &&
                     before.matches_by_name == after.matches_by_name;
  if (whole) {
    changed = AllFiles(table, *table.At(changed.before.version), *table.At(changed.after.version));
  }
  return {CandidateRows(table, std::move(changed), whole), std::move(before), std::move(after)};
}

std::function<Batch()> EncodedRows(const ContextPtr& context, const SourcePtr& source, const RowCodec& codec,
                                   const KeySelection* only) {
  Type columns = source->schema();
  columns.fields.erase(columns.fields.begin(), columns.fields.begin() + std::ssize(codec.fields()));
  columns.fields.insert(columns.fields.begin(), Field{"row", {Type::kBinary}});
  auto parts = source->Plan(AllColumns(source->schema()), only != nullptr ? only->Filter() : Predicate());
  const ArrowSchemaPtr schema = ToArrowSchema(columns);
  for (Source::Part& part : parts) {
    part = [open = std::move(part), source, codec, only, schema] {
      return MakeStream(schema, [rows = open(), codec, only, schema]() -> Batch {
        const Batch batch = Next(rows);
        return batch ? Encode(*batch, codec, only, schema) : nullptr;
      });
    };
  }
  return ReadAhead(context, std::move(parts), source->is_remote());
}

SortedEntries::Producer UnmatchedRows(const TableHandle& table, const Comparison& comparison,
                                      const RowCodec& codec, const KeySelection* only, std::string infix) {
  const auto read = [&](const VersionRows& rows, const Alignment& alignment) -> RunMatcher::Input {
    if (rows.reads.empty()) return nullptr;
    return EncodedRows(table.shared_context(), alignment.Apply(rows.Source(table)), codec, only);
  };
  const RowCandidates rows =
      WithoutCopiedRows(table, comparison, only != nullptr ? only->Filter() : Predicate());
  return Unmatched(table.context(), read(rows.before, comparison.before), read(rows.after, comparison.after),
                   std::move(infix));
}

RowDiff::RowDiff(const ContextPtr& context, RowCodec codec, std::function<Batch()> before,
                 std::function<Batch()> after)
    : codec_(std::move(codec)),
      entries_(context, Unmatched(*context, std::move(before), std::move(after), {})) {}

RowDiff::RowDiff(const TableHandle& table, const Comparison& comparison, RowCodec codec,
                 const KeySelection* only)
    : codec_(std::move(codec)),
      entries_(table.shared_context(), UnmatchedRows(table, comparison, codec_, only)) {}

NetRows::NetRows(RowCodec codec, SortedEntries::Reader entries)
    : codec_(std::move(codec)), entries_(std::move(entries)), entry_(entries_()) {
  Advance();
}

NetRow NetRows::Take() {
  NetRow row = std::move(*next_);
  Advance();
  return row;
}

void NetRows::Advance() {
  next_.reset();
  while (entry_ && !next_) {
    NetRow net{std::string(entry_->substr(0, entry_->size() - 1))};
    for (; entry_ && entry_->starts_with(net.row); entry_ = entries_()) {
      net.count += entry_->back() == kSideMarks[0] ? -1 : 1;
    }
    if (net.count != 0) next_ = std::move(net);
  }
}

RowChanges::RowChanges(ContextPtr context, const RowDiff& diff, RepeatedKeys repeated_keys)
    : context_(std::move(context)), rows_(diff.Read()), repeated_keys_(repeated_keys) {}

std::optional<RowChange> RowChanges::Next() {
  if (held_) return Unpaired(*std::exchange(held_, std::nullopt));
  if (rows_.Peek() == nullptr) return std::nullopt;
  NetRow first = rows_.Take();
  if (!codec().has_key()) return Unpaired(std::move(first));
  const std::string_view key = codec().Key(first.row);
  if (key == repeated_key_) return Unpaired(std::move(first));
  if (rows_.NextHasKey(key)) held_ = rows_.Take();
  if (std::abs(first.count) == 1 && !held_) return Unpaired(std::move(first));
  const bool is_one_of_each = held_ && std::abs(first.count) == 1 && held_->count == -first.count;
  if (is_one_of_each && !rows_.NextHasKey(key)) {
    NetRow second = *std::exchange(held_, std::nullopt);
    if (first.count > 0) std::swap(first, second);
    return RowChange{std::move(first.row), std::move(second.row)};
  }
  if (repeated_keys_ == RepeatedKeys::kRefuse) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the key is not unique among the changed rows: several have {}",
                       codec().KeyText(first.row, context_->zone())),
                "add columns to the key, or give none to work with whole rows");
  }
  repeated_key_ = key;
  return Unpaired(std::move(first));
}

void ChangeCounts::Add(const RowCodec& codec, const RowChange& change) {
  if (!change.before || !change.after) {
    if (change.after) inserts += change.count;
    if (change.before) deletes += change.count;
    return;
  }
  ++updates;
  const auto before = codec.Cells(*change.before);
  const auto after = codec.Cells(*change.after);
  for (std::size_t i = 0; i < by_field.size(); ++i) {
    if (before[i] != after[i]) ++by_field[i];
  }
}

}  // namespace upriver
