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

SortedEntries SortedPlaces(const Transaction& transaction, const std::vector<DataFile>& files,
                           const RowCodec& codec, const KeySelection& keys) {
  const TableHandle& table = transaction.table();
  std::vector<FileRead> reads;
  for (const DataFile& file : files) reads.push_back({file});
  const SourcePtr source =
      FilesSource(table, transaction.read()->version(),
                  {.definition = transaction.definition(), .positions = true}, std::move(reads));
  const auto next_batch = EncodedRows(table.shared_context(), source, codec, &keys);
  return {table.shared_context(), [&](const SortedEntries::Sink& add) {
            const Batch batch = next_batch();
            if (!batch) return false;
            const auto& rows = static_cast<const arrow::BinaryArray&>(*batch->columns()[0]);
            for (std::int64_t i = 0; i < rows.length(); ++i) {
              const Place place = {batch->column_data()[1]->GetValues<std::int64_t>(1)[i],
                                   batch->column_data()[2]->GetValues<std::int64_t>(1)[i]};
              add({rows.GetView(i), {reinterpret_cast<const char*>(place.data()), sizeof place}});
            }
            return true;
          }};
}

Type WrittenColumns(const RowCodec& codec, const std::vector<bool>& written) {
  Type columns = Type::Struct({});
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (written[i]) columns.fields.push_back(codec.fields()[i]);
  }
  return columns;
}

/// Turns the changes into the batches that `RowEdit::Apply` takes.
class Locator {
 public:
  Locator(const RowCodec& codec, const ValueEdits& edits, SortedEntries::Reader places)
      : codec_(codec),
        edits_(edits),
        written_(WrittenColumns(codec, edits.written), {}),
        places_(std::move(places)),
        change_(edits.next()) {
    Type columns = written_.schema();
    columns.fields.insert(
        columns.fields.end(),
        {{kActionField, {Type::kInteger}}, {kFileField, {Type::kLong}}, {kRowField, {Type::kLong}}});
    schema_ = ToArrowSchema(columns);
  }

  const ArrowSchemaPtr& schema() const { return schema_; }

  Batch Next() {
    constexpr std::size_t kBatchBytes = 4 << 20;
    for (std::size_t bytes = 0; bytes < kBatchBytes && change_ != nullptr;) {
      Emit(*change_);
      bytes += rows_.back().size() + sizeof(std::string);
      if (++copies_ < change_->count) continue;
      change_ = edits_.next();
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
      if (edits_.written[i]) values += cells[i];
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

  const RowCodec& codec_;
  const ValueEdits& edits_;
  RowCodec written_;
  SortedEntries::Reader places_;
  ArrowSchemaPtr schema_;
  const RowChange* change_;
  std::int64_t copies_ = 0;  ///< Of `change_`, so far.

  std::vector<std::string> rows_;
  arrow::Int32Builder actions_;
  arrow::Int64Builder files_;
  arrow::Int64Builder positions_;
};

/// Computes those that a change leaves NULL.
std::string WithGeneratedColumns(const std::string& changes, const TableDefinition& definition,
                                 const Queries& queries) {
  std::vector<std::string> columns;
  for (const Field& field : definition.schema().fields) {
    if (!field.metadata.contains(kGenerationKey)) continue;
    columns.push_back(Format("CASE WHEN {0} <> {1} AND {3} IS NULL THEN {2} ELSE {3} END AS {3}",
                             kActionField, ActionSql(RowAction::kDelete),
                             GeneratedSql(field, definition, queries), QuoteIdentifier(field.name)));
  }
  if (columns.empty()) return changes;
  return queries.Materialize(Format("SELECT * REPLACE ({}) FROM {}", Join(columns), changes));
}

}  // namespace

EditCounts EditByValue(Transaction& transaction, const RowCodec& codec, ValueEdits edits) {
  const Queries queries(transaction.table());
  const TableDefinition& definition = *transaction.definition();
  if (!RowChecksOf(definition).empty()) edits.written.assign(edits.written.size(), true);
  RowEdit edit(transaction, queries, edits.keys.Filter());
  std::string changes;
  {
    const std::vector<DataFile> none;
    Locator locator(
        codec, edits,
        SortedPlaces(transaction, edits.only_inserts ? none : edit.files(), codec, edits.keys).Read());
    changes = queries.Store(MakeStream(locator.schema(), [&] { return locator.Next(); }));
  }
  return edit.Apply(WithGeneratedColumns(changes, definition, queries), edits.origins);
}

}  // namespace upriver
