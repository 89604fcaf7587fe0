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

// Changes and the table's rows are sorted together. An entry is a row, one of these marks, and what it says.
// So a row that is to be changed comes just before the places where it stands.
constexpr std::string_view kChange = "c";  // Then the new row, or nothing for a delete.
constexpr std::string_view kInsert = "i";
constexpr std::string_view kPlace = "p";  // Then a `Place`.

using Place = std::array<std::int64_t, 2>;  // The file, and the row in it.

void AddPlaces(const arrow::RecordBatch& batch, const SortedEntries::Sink& add) {
  const auto& rows = static_cast<const arrow::BinaryArray&>(*batch.columns()[0]);
  const auto* files = batch.column_data(1)->GetValues<std::int64_t>(1);
  const auto* positions = batch.column_data(2)->GetValues<std::int64_t>(1);
  for (std::int64_t i = 0; i < rows.length(); ++i) {
    const Place place = {files[i], positions[i]};
    add({rows.GetView(i), kPlace, {reinterpret_cast<const char*>(place.data()), sizeof place}});
  }
}

/// Turns the sorted entries into the batches that `RowEdit::Apply` takes.
class Locator {
 public:
  Locator(RowCodec codec, SortedEntries::Reader entries)
      : codec_(std::move(codec)), entries_(std::move(entries)) {
    Type columns = codec_.schema();
    columns.fields.insert(
        columns.fields.end(),
        {{kActionField, {Type::kInteger}}, {kFileField, {Type::kLong}}, {kRowField, {Type::kLong}}});
    schema_ = ToArrowSchema(columns);
  }

  const ArrowSchemaPtr& schema() const { return schema_; }

  Batch Next() {
    constexpr std::size_t kBatchBytes = 4 << 20;
    for (bytes_ = 0; bytes_ < kBatchBytes && entries_;) {
      if (const auto entry = entries_()) {
        Take(*entry);
      } else {
        RequireAllFound();
        entries_ = nullptr;
      }
    }
    if (rows_.empty()) return nullptr;
    std::vector<ArrayPtr> columns = codec_.Decode(std::exchange(rows_, {}));
    columns.insert(columns.end(),
                   {Unwrap(actions_.Finish()), Unwrap(files_.Finish()), Unwrap(positions_.Finish())});
    return arrow::RecordBatch::Make(schema_, columns.back()->length(), columns);
  }

 private:
  void Take(std::string_view entry) {
    const std::string_view row = codec_.Row(entry);
    const std::string_view mark = entry.substr(row.size(), 1);
    const std::string_view rest = entry.substr(row.size() + 1);
    if (row != wanted_) RequireAllFound();
    if (mark == kInsert) return Emit(RowAction::kInsert, row, std::nullopt);
    if (mark == kChange) {
      wanted_ = row;
      if (rest.empty()) ++deletes_;
      if (!rest.empty()) updates_.emplace_back(rest);
      return;
    }
    Place place;
    std::memcpy(place.data(), rest.data(), sizeof place);
    if (deletes_ > 0) {
      --deletes_;
      Emit(RowAction::kDelete, row, place);
    } else if (!updates_.empty()) {
      Emit(RowAction::kUpdate, updates_.back(), place);
      updates_.pop_back();
    }
  }

  void Emit(RowAction action, std::string_view row, const std::optional<Place>& place) {
    bytes_ += rows_.emplace_back(row).size() + sizeof(std::string);
    Check(actions_.Append(static_cast<int>(action)));
    Check(place ? files_.Append((*place)[0]) : files_.AppendNull());
    Check(place ? positions_.Append((*place)[1]) : positions_.AppendNull());
  }

  void RequireAllFound() const {
    if (deletes_ == 0 && updates_.empty()) return;
    throw Error(
        ErrorCode::kCorrupt,
        Format("the row with {} is not where the table's statistics say", codec_.KeyText(wanted_, Zone())),
        "check the table with `upriver verify --deep`");
  }

  RowCodec codec_;
  SortedEntries::Reader entries_;
  ArrowSchemaPtr schema_;
  /// The row being looked for, and what is still to be done to copies of it.
  std::string wanted_;
  std::int64_t deletes_ = 0;
  std::vector<std::string> updates_;

  std::vector<std::string> rows_;
  std::size_t bytes_ = 0;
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

EditCounts EditByValue(const TableHandle& table, Transaction& transaction, const RowCodec& codec,
                       const KeySelection& keys, const std::vector<DataFile>& origins,
                       const std::function<const RowChange*()>& next_change) {
  const Queries queries(table);
  RowEdit edit(transaction, queries, keys.Filter());
  std::vector<FileRead> files;
  for (const DataFile& file : edit.files()) files.push_back({file});
  const SourcePtr rows =
      FilesSource(table, transaction.read()->version(),
                  {.definition = transaction.definition(), .positions = true}, std::move(files));
  auto places = EncodedRows(table.shared_context(), rows, codec, &keys);

  const RowChange* change = next_change();
  std::int64_t copies = 0;
  bool needs_places = false;
  const SortedEntries entries(table.shared_context(), [&](const SortedEntries::Sink& add) {
    if (change == nullptr) {
      const Batch batch = needs_places ? places() : nullptr;
      if (batch) AddPlaces(*batch, add);
      return batch != nullptr;
    }
    needs_places |= change->before.has_value();
    if (change->before) {
      add({*change->before, kChange, change->after ? *change->after : std::string_view()});
    } else {
      add({*change->after, kInsert});
    }
    if (++copies < change->count) return true;
    change = next_change();
    copies = 0;
    return true;
  });
  Locator locator(codec, entries.Read());
  const std::string changes = queries.Store(MakeStream(locator.schema(), [&] { return locator.Next(); }));
  return edit.Apply(WithGeneratedColumns(changes, *transaction.definition(), queries), origins);
}

}  // namespace upriver
