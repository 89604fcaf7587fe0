#include "edit/edit_by_value.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_primitive.h>

#include <array>
#include <cstring>

#include "base/status.h"
#include "base/text.h"
#include "protocol/arrow_types.h"
#include "write/stored_expressions.h"

namespace upriver {
namespace {

// The table's rows are sorted, each followed by its place. The changes come in the same order, so one pass
// over both finds where each row to be changed stands.

using Place = std::array<std::int64_t, 2>;  // The file, and the row in it.

/// The table's own among the columns of changes.
Type WrittenColumns(Type columns) {
  constexpr std::size_t kOwnColumns = 3;
  columns.fields.resize(columns.fields.size() - kOwnColumns);
  return columns;
}

/// Turns the changes into the batches that `RowEdit::Apply` takes.
class Locator {
 public:
  Locator(RowCodec codec, const Type& columns, NextChange next, const SortedEntries& places)
      : codec_(std::move(codec)),
        next_(std::move(next)),
        written_(WrittenColumns(columns), {}),
        places_(places.Read()),
        schema_(ToArrowSchema(columns)),
        change_(next_()) {
    for (const Field& field : codec_.fields()) is_written_.push_back(columns.Find(field.name) != nullptr);
  }

  const ArrowSchemaPtr& schema() const { return schema_; }

  Batch Next() {
    constexpr std::size_t kBatchBytes = 4 << 20;
    for (std::size_t bytes = 0; bytes < kBatchBytes && change_ != nullptr;) {
      Emit(*change_);
      bytes += rows_.back().size() + sizeof(std::string);
      if (++copies_ < change_->count) continue;
      change_ = next_();
      copies_ = 0;
    }
    if (rows_.empty()) return nullptr;
    std::vector<ArrayPtr> columns = written_.Decode(rows_);
    rows_.clear();
    columns.insert(columns.end(),
                   {Unwrap(actions_.Finish()), Unwrap(files_.Finish()), Unwrap(positions_.Finish())});
    return arrow::RecordBatch::Make(schema_, columns.back()->length(), columns);
  }

 private:
  void Emit(const RowChange& change) {
    std::string& values = rows_.emplace_back();
    const auto cells = codec_.Cells(change.after ? *change.after : *change.before);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (is_written_[i]) values += cells[i];
    }
    if (!change.before) {
      Check(actions_.Append(static_cast<int>(RowAction::kInsert)));
      Check(files_.AppendNull());
      Check(positions_.AppendNull());
      return;
    }
    const Place place = TakePlaceOf(*change.before);
    Check(actions_.Append(static_cast<int>(change.after ? RowAction::kUpdate : RowAction::kDelete)));
    Check(files_.Append(place[0]));
    Check(positions_.Append(place[1]));
  }

  Place TakePlaceOf(std::string_view row) {
    std::optional<std::string_view> entry = places_();
    while (entry && *entry < row) entry = places_();
    if (!entry || !entry->starts_with(row)) {
      throw Error(
          ErrorCode::kCorrupt,
          Format("the row with {} is not where the table's statistics say", codec_.KeyText(row, Zone())),
          "check the table with `upriver verify --deep`");
    }
    Place place;
    std::memcpy(place.data(), entry->data() + row.size(), sizeof place);
    return place;
  }

  RowCodec codec_;
  NextChange next_;
  RowCodec written_;
  std::vector<bool> is_written_;  ///< For each of the codec's `fields()`.
  SortedEntries::Reader places_;
  ArrowSchemaPtr schema_;
  const RowChange* change_;
  std::int64_t copies_ = 0;  ///< Of `change_`, so far.

  std::vector<std::string> rows_;
  arrow::Int32Builder actions_;
  arrow::Int64Builder files_;
  arrow::Int64Builder positions_;
};

}  // namespace

SortedEntries::Producer RowPlaces(const TableHandle& table, const VersionRows& rows, std::int64_t first_file,
                                  const RowCodec& codec, const KeySelection& keys) {
  const SourcePtr source =
      FilesSource(table, rows.version, {.definition = rows.definition, .positions = true}, rows.reads);
  return [first_file, next_batch = EncodedRows(table.shared_context(), source, codec, &keys)](
             const SortedEntries::Sink& add) {
    const Batch batch = next_batch();
    if (!batch) return false;
    const auto& encoded = static_cast<const arrow::BinaryArray&>(*batch->columns()[0]);
    for (std::int64_t i = 0; i < encoded.length(); ++i) {
      const Place place = {first_file + batch->column_data()[1]->GetValues<std::int64_t>(1)[i],
                           batch->column_data()[2]->GetValues<std::int64_t>(1)[i]};
      add({encoded.GetView(i), {reinterpret_cast<const char*>(place.data()), sizeof place}});
    }
    return true;
  };
}

Type ColumnsOfChanges(const TableDefinition& definition, const RowCodec& codec,
                      const std::vector<bool>& written) {
  const bool checks_whole_rows = !RowChecksOf(definition).empty();
  Type columns = Type::Struct({});
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (written[i] || checks_whole_rows) columns.fields.push_back(codec.fields()[i]);
  }
  columns.fields.insert(
      columns.fields.end(),
      {{kActionField, {Type::kInteger}}, {kFileField, {Type::kLong}}, {kRowField, {Type::kLong}}});
  return columns;
}

Stream LocateChanges(const RowCodec& codec, const Type& columns, NextChange next,
                     const SortedEntries& places) {
  const auto locator = std::make_shared<Locator>(codec, columns, std::move(next), places);
  return MakeStream(locator->schema(), [locator] { return locator->Next(); });
}

std::string StoreChanges(const Stream& changes, const TableDefinition& definition, const Queries& queries) {
  const std::string stored = queries.Store(changes);
  std::vector<std::string> columns;
  for (const Field& field : definition.schema().fields) {
    if (!field.metadata.contains(kGenerationKey)) continue;
    columns.push_back(Format("CASE WHEN {0} <> {1} AND {3} IS NULL THEN {2} ELSE {3} END AS {3}",
                             kActionField, ActionSql(RowAction::kDelete),
                             GeneratedSql(field, definition, queries), QuoteIdentifier(field.name)));
  }
  if (columns.empty()) return stored;
  return queries.Materialize(Format("SELECT * REPLACE ({}) FROM {}", Join(columns), stored));
}

EditCounts EditByValue(Transaction& transaction, const RowCodec& codec, const ValueEdits& edits) {
  const TableHandle& table = transaction.table();
  const Queries queries(table);
  const TableDefinition& definition = *transaction.definition();
  RowEdit edit(transaction, queries, edits.keys.Filter());
  VersionRows rows{transaction.read()->version(), transaction.definition()};
  if (!edits.only_inserts) {
    for (const DataFile& file : edit.files()) rows.reads.push_back({file});
  }
  std::string changes;
  {
    const SortedEntries places(table.shared_context(), RowPlaces(table, rows, 0, codec, edits.keys));
    const Type columns = ColumnsOfChanges(definition, codec, edits.written);
    changes = StoreChanges(LocateChanges(codec, columns, edits.next, places), definition, queries);
  }
  return edit.Apply(changes, edits.origins);
}

}  // namespace upriver
