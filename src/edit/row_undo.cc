#include "edit/row_undo.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/status.h"
#include "base/text.h"
#include "compare/change_result.h"
#include "edit/file_edits.h"
#include "engine/conditions.h"
#include "protocol/arrow_types.h"
#include "retention/bring_back.h"
#include "write/change_writer.h"

namespace upriver {
namespace {

constexpr std::size_t kUndoBatchRows = 8192;

std::vector<bool> ChosenCells(const RowCodec& codec, const std::vector<std::string>& columns) {
  if (columns.empty()) return {};
  if (!codec.has_key()) {
    throw Error(ErrorCode::kInvalidArgument, "setting back single columns needs a key",
                "give --key, the columns that identify a row");
  }
  const Type fields = Type::Struct(codec.fields());
  std::vector<bool> cells(fields.fields.size());
  for (const std::string& name : columns) {
    const Field& field = fields.Get(name);
    const std::size_t index = &field - fields.fields.data();
    if (index < codec.key_columns()) {
      throw Error(ErrorCode::kInvalidArgument,
                  Format("{} is part of the key, so it cannot be set back", name),
                  "choose a key that the damage left alone");
    }
    if (field.metadata.contains(kGenerationKey)) {
      throw Error(ErrorCode::kInvalidArgument, Format("{} is generated, so it cannot be set back", name),
                  "name the columns that it is computed from");
    }
    cells[index] = true;
  }
  return cells;
}

KeySelection NoKeys(const TableHandle& table, const RowCodec& codec) {
  return KeySelection(codec, MemoryShare(table.context(), 16, KeySelection::kMostBytes));
}

std::map<int, const Comparison*> StepsThatAre(bool bad, const std::vector<UndoStep>& steps) {
  std::map<int, const Comparison*> chosen;
  for (int i = 0; i < std::ssize(steps); ++i) {
    if (steps[i].role.bad.has_value() == bad) chosen[i] = &steps[i].rows;
  }
  return chosen;
}

std::vector<StepRole> RolesOf(const std::vector<UndoStep>& steps) {
  std::vector<StepRole> roles;
  for (const UndoStep& step : steps) roles.push_back(step.role);
  return roles;
}

/// The rows that `latest` has for the key, other than those that `changed` added. Each has a count of zero.
std::vector<StepRow> UnchangedRows(LedgerReader& latest, std::string_view key,
                                   std::span<const StepRow> changed) {
  std::vector<StepRow> rows;
  latest.Take(key, rows);
  std::erase_if(rows, [&](const StepRow& row) {
    const auto same = std::ranges::lower_bound(changed, row.row, {}, &StepRow::row);
    return same != changed.end() && same->row == row.row && same->count == row.count;
  });
  for (StepRow& row : rows) row.count = 0;
  return rows;
}

/// The ledger's rows, decoded, each followed by the number of its key, its step and its count. With `latest`,
/// its keys' unchanged rows are among them.
Stream NumberedRows(const RowLedger& ledger, const std::optional<RowLedger>& latest, const RowCodec& codec,
                    const Type& numbers) {
  Type columns = codec.schema();
  columns.fields.insert(columns.fields.end(), numbers.fields.begin(), numbers.fields.end());
  const ArrowSchemaPtr schema = ToArrowSchema(columns);
  const auto reader = std::make_shared<LedgerReader>(ledger.Read());
  const auto latest_reader = latest ? std::make_shared<LedgerReader>(latest->Read()) : nullptr;
  return MakeStream(schema, [=, key_number = std::int64_t{0}]() mutable -> Batch {
    std::vector<std::string> rows;
    std::array<arrow::Int64Builder, 3> builders;
    std::vector<StepRow> of_key;
    for (std::optional<std::string> key; rows.size() < kUndoBatchRows && (key = reader->NextKey());
         ++key_number) {
      of_key.clear();
      reader->Take(*key, of_key);
      if (latest_reader && !of_key.empty())
        std::ranges::copy(UnchangedRows(*latest_reader, *key, of_key), std::back_inserter(of_key));
      for (const StepRow& row : of_key) {
        rows.emplace_back(row.row);
        Check(builders[0].Append(key_number));
        Check(builders[1].Append(row.step));
        Check(builders[2].Append(row.count));
      }
    }
    if (rows.empty()) return nullptr;
    std::vector<ArrayPtr> arrays = codec.Decode(rows);
    for (arrow::Int64Builder& builder : builders) arrays.push_back(Unwrap(builder.Finish()));
    return arrow::RecordBatch::Make(schema, std::ssize(rows), arrays);
  });
}

}  // namespace

/// Goes through the keys that the bad steps changed and the condition takes.
class RowUndo::Walk {
 public:
  explicit Walk(const RowUndo& undo)
      : bad_(undo.bad_->Read()),
        chosen_(undo.chosen_),
        undoer_(undo.table_.shared_context(), undo.codec_, undo.roles_, undo.rules_) {
    if (undo.others_) others_ = undo.others_->Read();
  }

  /// False at the end.
  bool Advance() {
    while (auto key = bad_.NextKey()) {
      rows_.clear();
      bad_.Take(*key, rows_);
      const std::size_t number = next_number_++;
      if (rows_.empty()) continue;
      if (chosen_ && (number >= chosen_->size() || !(*chosen_)[number])) {
        has_passed_over_ = true;
        continue;
      }
      key_ = std::move(*key);
      return true;
    }
    return false;
  }

  const std::string& key() const { return key_; }
  /// One of the key's rows.
  std::string_view row() const { return rows_[0].row; }
  /// Before `Undo`: what the bad steps did to the key.
  const std::vector<StepRow>& rows() const { return rows_; }
  bool has_passed_over() const { return has_passed_over_; }

  /// At most once for each key.
  const KeyUndo& Undo() {
    if (others_) others_->Take(key_, rows_);
    return undoer_.Undo(rows_);
  }

 private:
  LedgerReader bad_;
  std::optional<LedgerReader> others_;
  std::shared_ptr<const std::vector<bool>> chosen_;
  KeyUndoer undoer_;
  std::size_t next_number_ = 0;
  bool has_passed_over_ = false;
  std::string key_;
  std::vector<StepRow> rows_;
};

std::vector<DataFile> FilesOfSteps(const std::vector<UndoStep>& steps) {
  std::vector<DataFile> files;
  for (const UndoStep& step : steps) {
    for (const VersionRows* side : {&step.rows.rows.before, &step.rows.rows.after}) {
      for (const FileRead& read : side->reads) files.push_back(read.file);
    }
  }
  return files;
}

const char* NameOf(OnConflict choice) {
  constexpr std::array kNames = {"fail", "skip", "force"};
  return kNames.at(static_cast<std::size_t>(choice));
}

Metrics UndoCounts::MetricsWith(const EditCounts& edited) const {
  Metrics metrics = edited.FileMetrics();
  metrics.insert(metrics.begin(),
                 {{"numInsertedRows", inserts}, {"numUpdatedRows", updates}, {"numDeletedRows", deletes}});
  return metrics;
}

UndoCounts& UndoCounts::operator+=(const UndoCounts& other) {
  using U = UndoCounts;
  for (const auto count : {&U::inserts, &U::updates, &U::deletes, &U::already_undone, &U::conflicts,
                           &U::shared_removals, &U::shared_additions, &U::renumbered}) {
    this->*count += other.*count;
  }
  is_mirror &= other.is_mirror;
  misses_new_rows |= other.misses_new_rows;
  listed.insert(listed.end(), other.listed.begin(), other.listed.end());
  std::ranges::sort(listed, {}, &UndoConflict::encoded_key);
  listed.resize(std::min(listed.size(), kMostListed));
  for (const ConditionSplit& more : other.splits) {
    auto split = std::ranges::lower_bound(splits, more.version, {}, &ConditionSplit::version);
    if (split == splits.end() || split->version != more.version)
      split = splits.insert(split, ConditionSplit{.version = more.version});
    using S = ConditionSplit;
    for (const auto count : {&S::old_matching, &S::old_others, &S::new_matching, &S::new_others})
      (*split).*count += more.*count;
    split->net_hash += more.net_hash;
  }
  return *this;
}

RowUndo::RowUndo(const TableHandle& table, const Type& schema, const std::vector<UndoStep>& steps,
                 const UndoScope& scope, const LatestRows& latest)
    : RowUndo(
          table, schema, RolesOf(steps), scope,
          [&](const RowCodec& codec, const KeySelection* only) {
            const bool is_bad = only == nullptr;
            if (is_bad) RequireUnchanged(table, FilesOfSteps(steps));
            return RowLedger(table, StepsThatAre(is_bad, steps), codec, only);
          },
          latest) {}

RowUndo::RowUndo(TableHandle table, const Type& schema, std::vector<StepRole> roles, const UndoScope& scope,
                 const ReadLedger& read, const LatestRows& latest)
    : table_(std::move(table)),
      codec_(schema, scope.key),
      roles_(std::move(roles)),
      rules_{scope.on_conflict, ChosenCells(codec_, scope.columns), scope.allows_duplicates, scope.is_merge},
      issued_twice_(scope.issued_twice),
      keys_(NoKeys(table_, codec_)) {
  // A mistake in the condition should not wait for the files to be read.
  RequireExactCondition(scope.where, schema, Queries(table_));
  bad_ = read(codec_, nullptr);
  if (!scope.where.empty()) Choose(scope.where, latest);
  if (latest && !rules_.cells.empty()) RequireNoRepeatedKey(latest);
  for (Walk walk(*this); walk.Advance();) keys_.Add(walk.key());
  if (!keys_.empty()) others_ = read(codec_, &keys_);
  Count();
}

std::optional<RowLedger> RowUndo::ReadLatest(const LatestRows& latest, const KeySelection& keys,
                                             Predicate only) const {
  if (keys.empty()) return std::nullopt;
  const Comparison rows = latest(Predicate::And({keys.Filter(), std::move(only)}));
  return RowLedger(table_, {{0, &rows}}, codec_, &keys);
}

/// A row that was inserted keeps its cells, as it has no old ones. Beside an old row of its key, that is in
/// doubt.
void RowUndo::RequireNoRepeatedKey(const LatestRows& latest) const {
  const auto only_gained = [](const Walk& walk) {
    return std::ranges::all_of(walk.rows(), [](const StepRow& row) { return row.count > 0; });
  };
  KeySelection inserted = NoKeys(table_, codec_);
  for (Walk walk(*this); walk.Advance();) {
    if (only_gained(walk)) inserted.Add(walk.key());
  }
  const std::optional<RowLedger> rows = ReadLatest(latest, inserted, {});
  if (!rows) return;
  LedgerReader reader = rows->Read();
  for (Walk walk(*this); walk.Advance();) {
    if (!only_gained(walk) || UnchangedRows(reader, walk.key(), walk.rows()).empty()) continue;
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("the key is not unique: another row with {} was inserted since",
               codec_.KeyText(walk.row(), table_.context().zone())),
        "add columns to the key; or restore that key's whole rows first, with --where and no --columns");
  }
}

void RowUndo::Choose(const std::string& where, const LatestRows& latest) {
  Type numbers = Type::Struct(
      {{"_upriver_key", {Type::kLong}}, {"_upriver_step", {Type::kLong}}, {"_upriver_count", {Type::kLong}}});
  const Queries queries(table_);
  std::optional<RowLedger> latest_rows;
  if (latest) {
    KeySelection changed = NoKeys(table_, codec_);
    for (Walk walk(*this); walk.Advance();) changed.Add(walk.key());
    latest_rows = ReadLatest(latest, changed, PredicateOf(where, codec_.schema(), queries));
  }
  std::vector<std::string> named = {"0"};
  for (const auto& reference : ColumnReferences(where)) {
    const Field* field = codec_.schema().Find(reference[0]);
    if (field == nullptr && reference.size() > 1) field = codec_.schema().Find(reference[1]);
    if (field != nullptr) named.push_back(QuoteIdentifier(field->name));
  }
  const std::string query = Format(
      "SELECT _upriver_key, _upriver_step, _upriver_count, CAST(coalesce({}, false) AS BIGINT) AS "
      "_upriver_matches, "
      "CAST(hash({}) >> 1 AS BIGINT) AS _upriver_hash FROM {} AS {}",
      ConditionSql(where, codec_.schema(), queries), Join(named),
      queries.Store(NumberedRows(*bad_, latest_rows, codec_, numbers)), kConditionAlias);
  numbers.fields.insert(numbers.fields.end(),
                        {{"_upriver_matches", {Type::kLong}}, {"_upriver_hash", {Type::kLong}}});
  const Stream judged = Conformed(queries.Run(query), numbers);

  const auto chosen = std::make_shared<std::vector<bool>>();
  std::map<std::int64_t, ConditionSplit> splits;
  while (const Batch batch = Next(judged)) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      const std::size_t key = Longs(batch, 0)[row];
      const std::int64_t count = Longs(batch, 2)[row];
      const bool matches = Longs(batch, 3)[row] != 0;
      if (key >= chosen->size()) chosen->resize(key + 1);
      if (matches) (*chosen)[key] = true;
      ConditionSplit& split = splits[Longs(batch, 1)[row]];
      split.net_hash += static_cast<std::uint64_t>(Longs(batch, 4)[row]) * static_cast<std::uint64_t>(count);
      if (count < 0) (matches ? split.old_matching : split.old_others) -= count;
      if (count > 0) (matches ? split.new_matching : split.new_others) += count;
    }
  }
  chosen_ = chosen;
  for (auto& [step, split] : splits) {
    split.version = *roles_[step].bad;
    if (!roles_[step].is_undone) counts_.splits.push_back(split);
  }
}

void RowUndo::NoteWrittenCells(const RowChange& edit) {
  if (!edit.after) return;
  if (!edit.before) return written_.assign(written_.size(), true);
  const auto before = codec_.Cells(*edit.before);
  const auto after = codec_.Cells(*edit.after);
  for (std::size_t i = 0; i < written_.size(); ++i) {
    if (before[i] != after[i]) written_[i] = true;
  }
}

void RowUndo::Count() {
  written_.assign(codec_.fields().size(), false);
  Walk walk(*this);
  while (walk.Advance()) {
    const KeyUndo& undo = walk.Undo();
    for (const RowChange& edit : undo.edits) {
      NoteWrittenCells(edit);
      if (Renumbered(edit)) counts_.renumbered += edit.count;
      if (edit.before && edit.after) {
        counts_.updates += edit.count;
      } else {
        (edit.before ? counts_.deletes : counts_.inserts) += edit.count;
      }
    }
    counts_.conflicts += undo.conflicts;
    counts_.shared_removals += undo.shared_removals;
    counts_.shared_additions += undo.shared_additions;
    if (undo.edits.empty()) counts_.already_undone += undo.already_undone;
    counts_.is_mirror &= undo.is_mirror;
    counts_.misses_new_rows |= undo.misses_new_row;
    if (undo.conflicts > 0 && counts_.listed.size() < UndoCounts::kMostListed) {
      constexpr std::size_t kLongestKey = 200;
      counts_.listed.push_back({Abbreviate(codec_.KeyText(walk.row(), table_.context().zone()), kLongestKey),
                                undo.fate, walk.key()});
    }
  }
  counts_.is_mirror &= !walk.has_passed_over() && counts_.renumbered == 0;
}

void RowUndo::TakeSharedRemovalsForConflicts() {
  rules_.shared_removals_conflict = true;
  counts_ = {};
  Count();
}

std::optional<std::string> RowUndo::Renumbered(const RowChange& edit) const {
  if (issued_twice_.empty() || edit.before) return std::nullopt;
  std::string row;
  std::size_t index = 0;
  for (const std::string_view cell : codec_.Cells(*edit.after)) {
    const Field& field = codec_.fields()[index++];
    const auto is_taken = [&](const IssuedTwice& range) {
      if (range.column != field.name || RowCodec::IsNull(cell)) return false;
      const auto value = std::get<Int128>(RowCodec::ValueOf(cell, field.type));
      return value >= range.least && value <= range.greatest;
    };
    row += std::ranges::any_of(issued_twice_, is_taken) ? RowCodec::NullCell() : cell;
  }
  return row == *edit.after ? std::nullopt : std::optional(std::move(row));
}

void RowUndo::ForEachEdit(const std::function<void(const RowChange&)>& visit) const {
  for (Walk walk(*this); walk.Advance();) std::ranges::for_each(walk.Undo().edits, std::cref(visit));
}

Stream RowUndo::Conflicts() const {
  Type columns = Type::Struct(codec_.fields());
  columns.fields.resize(codec_.key_columns());
  const RowCodec key_codec(columns, {});
  const ArrowSchemaPtr schema = ToArrowSchema(WithOurColumns(
      table_.context(), columns, {{"_version", {Type::kLong}}, {"_conflict", {Type::kString}}}));
  if (counts_.conflicts == 0) return StreamOf(schema, {});
  return MakeStream(schema, [schema, key_codec, walk = std::make_shared<Walk>(*this)]() -> Batch {
    std::vector<std::string> keys;
    arrow::Int64Builder versions;
    arrow::StringBuilder fates;
    while (keys.size() < kUndoBatchRows && walk->Advance()) {
      const KeyUndo& undo = walk->Undo();
      for (std::int64_t copy = 0; copy < undo.conflicts; ++copy) {
        keys.push_back(walk->key());
        Check(versions.Append(undo.version));
        Check(fates.Append(undo.fate));
      }
    }
    if (keys.empty()) return nullptr;
    std::vector<ArrayPtr> arrays = key_codec.Decode(keys);
    arrays.insert(arrays.end(), {Unwrap(versions.Finish()), Unwrap(fates.Finish())});
    return arrow::RecordBatch::Make(schema, std::ssize(keys), arrays);
  });
}

NextChange RowUndo::Changes() const {
  return [this, walk = std::make_shared<Walk>(*this), edits = std::span<const RowChange>(),
          renumbered = RowChange()]() mutable -> const RowChange* {
    while (edits.empty()) {
      if (!walk->Advance()) return nullptr;
      edits = walk->Undo().edits;
    }
    const RowChange* edit = std::exchange(edits, edits.subspan(1)).data();
    if (issued_twice_.empty()) return edit;
    renumbered = {.after = Renumbered(*edit), .count = edit->count};
    return renumbered.after ? &renumbered : edit;
  };
}

EditCounts RowUndo::Apply(Transaction& transaction, const std::vector<DataFile>& origins) const {
  return EditByValue(transaction, codec_,
                     {.next = Changes(),
                      .keys = keys_,
                      .only_inserts = counts_.inserts == counts_.changed(),
                      .written = written_,
                      .origins = origins});
}

std::int64_t RowUndo::WriteChanges(Transaction& transaction, const std::vector<DataFile>& origins) const {
  ChangeWriter writer(transaction.table(), transaction.definition(), true);
  for (const DataFile& file : origins) writer.SpellPartitionsAs(file);
  const ArrowSchemaPtr schema = ToArrowSchema(codec_.schema());
  std::map<std::string, std::vector<std::string>> waiting;  // By the type of change.
  const auto flush = [&](const std::string& type, std::vector<std::string>& rows) {
    if (!rows.empty())
      writer.Write(arrow::RecordBatch::Make(schema, std::ssize(rows), codec_.Decode(rows)), type);
    rows.clear();
  };
  const auto add = [&](const std::string& type, const std::string& row) {
    std::vector<std::string>& rows = waiting[type];
    rows.push_back(row);
    if (rows.size() == kUndoBatchRows) flush(type, rows);
  };
  ForEachEdit([&](const RowChange& edit) {
    for (std::int64_t copy = 0; copy < edit.count; ++copy) {
      if (edit.before) add(edit.after ? "update_preimage" : "delete", *edit.before);
      if (edit.after) add(edit.before ? "update_postimage" : "insert", *edit.after);
    }
  });
  for (auto& [type, rows] : waiting) flush(type, rows);
  std::vector<DataFile> files = writer.Finish();
  for (DataFile& file : files) transaction.AddChangeFile(std::move(file));
  return std::ssize(files);
}

}  // namespace upriver
