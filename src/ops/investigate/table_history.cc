#include "ops/investigate/table_history.h"

#include <arrow/type.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <tuple>
#include <utility>

#include "base/result_builder.h"
#include "base/text.h"
#include "compare/cell_format.h"
#include "compare/change_result.h"
#include "protocol/arrow_types.h"
#include "retention/availability.h"
#include "table/reference.h"
#include "table/timeline.h"

// The idea. Each commit's rows that came or went become entries: the row, the version, and the mark of its
// side. Sorted, they put the whole life of one row together, in order of version. Within a version the marks
// of a row that was merely copied cancel. What is left opens and closes the row's states.

namespace upriver {
namespace {

struct RowState {
  std::string row;
  Version from = 0;
  std::optional<Version> to;
  std::int64_t copies = 1;
};

class RowStates {
 public:
  RowStates(ContextPtr context, RowCodec codec, const SortedEntries& entries)
      : context_(std::move(context)),
        codec_(std::move(codec)),
        entries_(entries.Read()),
        entry_(entries_()) {}

  /// In order of key, and within a key of version.
  std::optional<RowState> Next() {
    while (ready_.empty() && entry_) ReadKey();
    if (ready_.empty()) return std::nullopt;
    RowState state = ready_.front();
    if (--ready_.front().copies == 0) ready_.pop_front();
    return state;
  }

 private:
  void ReadKey() {
    const std::string key(codec_.Key(*entry_));
    while (entry_ && entry_->starts_with(key)) ReadRow();
    std::ranges::stable_sort(ready_, {}, &RowState::from);
    bool overlaps = false;
    for (std::size_t i = 0; i < ready_.size(); ++i) {
      overlaps |= ready_[i].copies > 1 || (i > 0 && ready_[i - 1].to.value_or(INT64_MAX) > ready_[i].from);
    }
    if (!overlaps || !codec_.has_key() || std::exchange(has_warned_, true)) return;
    context_->Warn(Format("the key is not unique, so some of its states overlap: several rows had {}",
                          codec_.KeyText(ready_[0].row, context_->zone())));
  }

  void ReadRow() {
    const std::string row(codec_.Row(*entry_));
    const auto has_row = [&] { return entry_ && entry_->starts_with(row); };
    const auto version_here = [&] { return cell_format::Get<Version>(entry_->data() + row.size()); };
    std::deque<RowState> open;
    while (has_row()) {
      const Version version = version_here();
      std::int64_t gained = 0;
      for (; has_row() && version_here() == version; entry_ = entries_()) {
        gained += entry_->back() == kSideMarks[0] ? -1 : 1;
      }
      if (gained > 0) open.push_back({row, version, std::nullopt, gained});
      // Of equal rows, the oldest goes first.
      while (gained < 0) {
        if (open.empty()) {
          throw Error(ErrorCode::kCorrupt,
                      Format("version {} removes a row that the table did not hold", version),
                      "`upriver verify --all` checks the table");
        }
        const std::int64_t closed = std::min(-gained, open.front().copies);
        ready_.push_back({row, open.front().from, version, closed});
        gained += closed;
        open.front().copies -= closed;
        if (open.front().copies == 0) open.pop_front();
      }
    }
    ready_.insert(ready_.end(), open.begin(), open.end());
  }

  ContextPtr context_;
  RowCodec codec_;
  SortedEntries::Reader entries_;
  std::optional<std::string_view> entry_;
  std::deque<RowState> ready_;
  bool has_warned_ = false;
};

Version OldestOfUnbrokenRun(const TableHandle& table, const LogListing& listing, Version last) {
  const std::vector<VersionRange> readable = ReadableRanges(table, SurveyLog(table, listing));
  const VersionRange* run = FindRange(readable, last);
  const Version first = run != nullptr ? run->first : last;
  if (first > 0) {
    table.context().Warn(
        Format("the history starts at version {}, as the one before it cannot be read; its rows may be older",
               first));
  }
  return first;
}

/// The first version as if it had added all of its files, and then what each commit did.
std::vector<FileDiff> StepsOfHistory(const TableHandle& table, const LogListing& listing,
                                     const TableState& first, Version last) {
  const DefinitionPtr& definition = first.shared_definition();
  std::vector<FileDiff> steps = {
      {{first.version(), definition},
       {first.version(), definition, first.Files(table.context(), FileDetail::kIdentity).ToVector()}}};
  if (first.version() == last) return steps;
  for (Commit& commit : CommitWalk(table, listing, first.version() + 1).ReadTo(last)) {
    if (commit.changed.before.definition != commit.definition()) {
      // Files that stay may still be read differently, as when a restore brings a column back.
      const Alignment alignment(*commit.changed.before.definition, *commit.definition());
      if (alignment.reinterprets_files() || !alignment.DroppedColumns().empty()) {
        commit.changed =
            AllFiles(table, *table.At(listing, commit.version() - 1), *table.At(listing, commit.version()));
      }
    }
    if (!commit.changed.empty()) steps.push_back(std::move(commit.changed));
  }
  return steps;
}

SortedEntries SortRowEvents(const TableHandle& table, std::vector<FileDiff> steps,
                            const TableDefinition& columns, const RowCodec& codec) {
  ProgressMeter progress(table.context(), "reading changes", std::ssize(steps));
  std::size_t next = 0;
  SortedEntries::Producer step;
  const auto produce = [&](const SortedEntries::Sink& add) {
    if (step && step(add)) return true;
    if (next == steps.size()) return false;
    FileDiff& files = steps[next++];
    std::string version(sizeof(Version), '\0');
    cell_format::Put(files.after.version, version.data());
    const Alignment before(*files.before.definition, columns);
    const Alignment after(*files.after.definition, columns);
    const bool reads_alike = before.source == after.source;
    step = UnmatchedRows(table, {CandidateRows(table, std::move(files), !reads_alike), before, after}, codec,
                         nullptr, version);
    progress.Advance();
    return true;
  };
  return {table.shared_context(), produce};
}

}  // namespace

Stream TableHistory(const TableHandle& table, const TableHistoryOptions& options) {
  const StatePtr last = ResolveState(table, options.to);
  const auto timeline = std::make_shared<Timeline>(table);
  const LogListing& listing = timeline->listing();
  const StatePtr first = options.from
                             ? ResolveState(table, *options.from)
                             : table.At(listing, OldestOfUnbrokenRun(table, listing, last->version()));
  if (first->version() > last->version()) {
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("the start, version {}, is after the end, version {}", first->version(), last->version()),
        "put the earlier one first");
  }
  std::vector<FileDiff> steps = StepsOfHistory(table, listing, *first, last->version());
  DefinitionPtr columns = last->shared_definition();
  std::vector<const FileDiff*> needed;
  for (const FileDiff& step : steps) {
    if (needed.empty() || needed.back()->after.definition != step.after.definition) {
      columns = WideEnoughFor(*step.after.definition, columns);
    }
    needed.push_back(&step);
  }
  const std::vector<std::string> lost = FindLostFiles(table, needed);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!lost[i].empty()) RequireFiles(table, steps[i], "give the history of the rows of");
  }
  const RowCodec codec(columns->schema(), options.key);
  const auto states = std::make_shared<RowStates>(table.shared_context(), codec,
                                                  SortRowEvents(table, std::move(steps), *columns, codec));

  const std::vector<Field> ours = {{"_from_version", {Type::kLong}},
                                   {"_to_version", {Type::kLong}},
                                   {"_valid_from", {Type::kTimestamp}},
                                   {"_valid_to", {Type::kTimestamp}}};
  const ArrowSchemaPtr schema = ToArrowSchema(WithOurColumns(table.context(), codec.schema(), ours));
  const arrow::FieldVector span_fields = ToArrowSchema(Type::Struct(ours))->fields();
  return Primed(MakeStream(schema, [=]() -> Batch {
    constexpr std::size_t kBatchRows = 32'768;
    constexpr std::size_t kBatchBytes = 16 << 20;
    std::vector<std::string> rows;
    ResultBuilder spans(span_fields);
    for (std::size_t bytes = 0; rows.size() < kBatchRows && bytes < kBatchBytes;) {
      std::optional<RowState> state = states->Next();
      if (!state) break;
      spans.Add({state->from, state->to, timeline->TimeOf(state->from),
                 state->to ? timeline->TimeOf(*state->to) : std::nullopt});
      bytes += rows.emplace_back(std::move(state->row)).size();
    }
    if (rows.empty()) return nullptr;
    arrow::ArrayVector arrays = codec.Decode(rows);
    const Batch ends = spans.FinishBatch();
    arrays.insert(arrays.end(), ends->columns().begin(), ends->columns().end());
    return arrow::RecordBatch::Make(schema, std::ssize(rows), std::move(arrays));
  }));
}

}  // namespace upriver
