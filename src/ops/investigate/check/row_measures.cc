#include "ops/investigate/check/row_measures.h"

#include <arrow/array/array_binary.h>
#include <arrow/type.h>

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "compare/leaf_cells.h"

namespace upriver::anomaly {
namespace {

Type KeyColumnsOf(const RowCodec& codec) {
  return Type::Struct(
      {codec.fields().begin(), codec.fields().begin() + static_cast<int>(codec.key_columns())});
}

bool AllDiffer(const Batch& rows, const Field& field, int column) {
  if (rows->column(column)->null_count() > 0) return false;
  const auto one_column = arrow::RecordBatch::Make(arrow::schema({rows->schema()->field(column)}),
                                                   rows->num_rows(), {rows->column(column)});
  const auto cells =
      std::static_pointer_cast<arrow::BinaryArray>(RowCodec(Type::Struct({field}), {}).Encode(*one_column));
  std::unordered_set<std::string_view> seen;
  for (std::int64_t row = 0; row < cells->length(); ++row) {
    if (!seen.insert(cells->GetView(row)).second) return false;
  }
  return true;
}

/// What one commit's changes add up to.
class ChangeTally {
 public:
  ChangeTally(const RowCodec& codec, bool is_overwrite) : cells_(codec), is_overwrite_(is_overwrite) {
    for (const LeafCells::Leaf& leaf : cells_.leaves()) {
      inserted_.emplace_back(leaf.type);
      updated_.emplace_back(leaf.type);
    }
    changed_.resize(inserted_.size());
  }

  double inserts = 0;
  double updates = 0;
  double deletes = 0;

  void Add(const RowChange& change) {
    if (!change.after) {
      deletes += static_cast<double>(change.count);
      return;
    }
    const std::vector<std::string_view> after = cells_.Of(*change.after);
    if (!change.before) {
      inserts += static_cast<double>(change.count);
      for (std::size_t i = 0; i < after.size(); ++i) inserted_[i].Add(after[i], change.count);
      return;
    }
    ++updates;
    const std::vector<std::string_view> before = cells_.Of(*change.before);
    for (std::size_t i = 0; i < after.size(); ++i) {
      // A cell that an update left alone is an earlier commit's doing. An overwrite writes them all.
      if (before[i] == after[i] && !is_overwrite_) continue;
      updated_[i].Add(after[i], 1, before[i]);
      if (before[i] != after[i]) ++changed_[i];
    }
  }

  void Summarise(const RowCodec& codec, std::map<std::string, Vocabulary>& vocabularies,
                 Measures& measures) const {
    for (std::size_t i = 0; i < changed_.size(); ++i) {
      const LeafCells::Leaf& leaf = cells_.leaves()[i];
      Vocabulary& vocabulary = vocabularies[leaf.name];
      std::set<std::string> known_before = vocabulary.values;
      inserted_[i].Summarise(leaf.name, Part::kInserted, vocabulary, measures);
      if (!codec.has_key() || leaf.column < codec.key_columns()) continue;
      // A value that this commit also inserted is still new in the rows that it updated.
      std::set<std::string> with_inserted = std::exchange(vocabulary.values, std::move(known_before));
      updated_[i].Summarise(leaf.name, Part::kUpdated, vocabulary, measures);
      vocabulary.values.merge(with_inserted);
      measures[{Metric::kCellsChanged, leaf.name}] = {.value = changed_[i],
                                                      .may_fall = changed_[i] == 0 && updates > 0};
    }
  }

 private:
  LeafCells cells_;
  bool is_overwrite_;
  std::vector<ValueSample> inserted_;
  std::vector<ValueSample> updated_;
  std::vector<double> changed_;
};

}  // namespace

std::vector<std::string> GuessKey(const TableHandle& table, const TableState& state) {
  constexpr std::size_t kFilesTried = 5;
  constexpr std::int64_t kFewestRows = 10;
  const Type& schema = state.definition().schema();
  std::vector<int> candidates;
  for (int i = 0; i < std::ssize(schema.fields); ++i) {
    const Type& type = schema.fields[i].type;
    const std::string name = Lower(schema.fields[i].name);
    const bool looks_like_key = i == 0 || name.ends_with("id") || name.ends_with("key");
    if (looks_like_key && (type.is_integer() || type.kind == Type::kString)) candidates.push_back(i);
  }
  const std::vector<DataFile> files = state.Files(table.context(), FileDetail::kIdentity).ToVector();
  const std::size_t tried = candidates.empty() ? 0 : std::min(files.size(), kFilesTried);
  std::vector<int> votes(candidates.size());
  for (std::size_t n = 0; n < tried; ++n) {
    const SourcePtr file =
        FilesSource(table, state.version(), {state.shared_definition()}, {{files[n * files.size() / tried]}});
    const Batch rows = Next(ReadSource(table.shared_context(), file, candidates));
    if (!rows || rows->num_rows() < kFewestRows) continue;
    for (int i = 0; i < std::ssize(candidates); ++i) {
      votes[i] += AllDiffer(rows, schema.fields[candidates[i]], i) ? 1 : -1;
    }
  }
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (votes[i] > 0) return {schema.fields[candidates[i]].name};
  }
  return {};
}

KeyCensus RowMeasurer::CountKeys(const TableHandle& table, const LogListing& listing, const Commit& commit,
                                 const RowCodec& codec) const {
  KeyCensus census;
  if (commit.version() == 0) return census;
  const StatePtr state = table.At(listing, commit.version() - 1);
  const SourcePtr rows =
      Alignment(state->definition(), *commit.definition()).Apply(TableSource(table, state));
  const RowCodec key_codec(KeyColumnsOf(codec), {});
  const std::vector<int> columns(codec.order().begin(),
                                 codec.order().begin() + std::ssize(key_codec.fields()));
  const Stream batches = ReadSource(table.shared_context(), rows, columns);
  while (const Batch batch = Next(batches)) {
    const auto keys = std::static_pointer_cast<arrow::BinaryArray>(key_codec.Encode(*batch));
    for (std::int64_t row = 0; row < keys->length(); ++row) census.Add(keys->GetView(row), 1);
  }
  return census;
}

void RowMeasurer::MeasureRows(const TableHandle& table, const LogListing& listing, const Commit& commit,
                              Profile& profile) {
  std::optional<KeyCensus> census = std::exchange(census_, std::nullopt);
  const Type& schema = commit.definition()->schema();
  const bool has_key =
      std::ranges::all_of(key_, [&](const auto& name) { return schema.Find(name) != nullptr; });
  const RowCodec codec(schema, has_key ? key_ : std::vector<std::string>());
  const Type counted = std::exchange(census_columns_, KeyColumnsOf(codec));
  if (!census || !SameShape(counted, census_columns_)) census = CountKeys(table, listing, commit, codec);

  const std::int64_t repeats_before = census->repeats();
  ChangeTally tally(codec, profile.is_overwrite);
  const RowDiff diff(table, Comparison::InColumnsOf(table, commit.changed, *commit.definition()), codec);
  RowChanges changes(table.shared_context(), diff, RepeatedKeys::kLeaveUnpaired);
  while (const auto change = changes.Next()) {
    tally.Add(*change);
    if (!change->before) census->Add(codec.Key(*change->after), change->count);
    if (!change->after) census->Add(codec.Key(*change->before), -change->count);
  }
  const auto repeats = static_cast<double>(std::max<std::int64_t>(census->repeats() - repeats_before, 0));
  census_ = std::move(census);

  Measures& measures = profile.measures;
  // Without a key, an updated row looks like a new one, and its old cells would count against this commit.
  const bool may_hide_updates = !codec.has_key() && !profile.is_overwrite && profile.kind != "append";
  if (!may_hide_updates) tally.Summarise(codec, vocabularies_, measures);
  if (tally.inserts + tally.updates > 0) {
    const double written = tally.inserts + tally.updates;
    measures[{Metric::kRepeatShare, codec.has_key() ? Join(key_) : "", Part::kInserted}] = {
        .value = std::min(repeats / written, 1.0),
        .rows = written,
        .may_fall = false,
        .is_strict = codec.has_key() && is_key_sure_};
  }
  // Where the files have no statistics, only the rows tell the counts.
  if (!measures.contains({Metric::kRowsInserted})) {
    measures[{Metric::kRowsInserted}] = {.value = tally.inserts};
    measures[{Metric::kRowsDeleted}] = {.value = tally.deletes};
  } else if (profile.is_overwrite) {
    measures[{Metric::kRowsChanged}] = {.value = tally.inserts + tally.updates + tally.deletes};
  }
  if (codec.has_key() && !profile.is_overwrite)
    measures.try_emplace({Metric::kRowsUpdated}, Measure{.value = tally.updates});
}

}  // namespace upriver::anomaly
