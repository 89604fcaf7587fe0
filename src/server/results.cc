#include "server/results.h"

#include <arrow/array/array_binary.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "base/status.h"
#include "protocol/arrow_types.h"
#include "protocol/variant_text.h"
#include "render/diff_json.h"

namespace upriver::server {
namespace {

void CutLongTexts(PageJson& value) {
  constexpr std::size_t kLongestTextBytes = 20'000;
  if (value.is_string()) value = Abbreviate(value.get<std::string>(), kLongestTextBytes);
  if (!value.is_structured()) return;
  for (PageJson& part : value) CutLongTexts(part);
}

void AddConditions(PageJson& conditions, const arrow::RecordBatch& batch, const std::vector<std::string>& key,
                   const Zone& zone) {
  const Type all = FromArrowSchema(*batch.schema());
  std::vector<int> columns;
  for (const std::string& name : key) columns.push_back(static_cast<int>(&all.Get(name) - all.fields.data()));
  const Batch keys = Unwrap(batch.SelectColumns(columns));
  const RowCodec codec(FromArrowSchema(*keys->schema()), key);
  const auto encoded = std::static_pointer_cast<arrow::BinaryArray>(codec.Encode(*keys));
  std::vector<RowChange> rows;
  for (std::int64_t row = 0; row < encoded->length(); ++row)
    rows.push_back({.after = encoded->GetString(row)});
  for (PageJson& row : DiffRowsJson(codec, rows, zone)) conditions.push_back(std::move(row["where"]));
}

}  // namespace

PageJson RecordsJson(const Stream& rows, const Zone& zone) {
  PageJson records = PageJson::array();
  while (const Batch batch = Next(rows)) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      PageJson& record = records.emplace_back(PageJson::object());
      for (int column = 0; column < batch->num_columns(); ++column) {
        const arrow::Field& field = *batch->schema()->field(column);
        std::string json;
        AppendFieldJson(json, field, *batch->column(column), row, zone);
        record[field.name()] = PageJson::parse(PageText(json));
      }
      CutLongTexts(record);
    }
  }
  return records;
}

PageJson GridJson(const Stream& rows, std::int64_t most_rows, const Zone& zone,
                  const std::vector<std::string>& key) {
  constexpr std::int64_t kMostGridCells = 200'000;
  const arrow::FieldVector fields = rows->schema()->fields();
  PageJson grid = {{"columns", PageJson::array()}, {"rows", PageJson::array()}, {"more", false}};
  for (const auto& field : fields) {
    const arrow::Type::type type = field->type()->id();
    grid["columns"].push_back(
        {{"name", PageText(field->name())}, {"numeric", arrow::is_numeric(type) || arrow::is_decimal(type)}});
  }
  std::int64_t left = std::min(most_rows, kMostGridCells / std::max<std::int64_t>(std::ssize(fields), 1));
  while (Batch batch = Next(rows)) {
    const bool is_cut = batch->num_rows() > left;
    if (is_cut) batch = batch->Slice(0, left);
    left -= batch->num_rows();
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      PageJson& cells = grid["rows"].emplace_back(PageJson::array());
      for (int i = 0; i < batch->num_columns(); ++i)
        cells.push_back(CellJson(*fields[i], *batch->column(i), row, zone));
    }
    if (!key.empty()) AddConditions(grid["wheres"], *batch, key, zone);
    grid["more"] = is_cut;
    if (is_cut) break;
  }
  return grid;
}

PageJson TextsJson(const std::vector<std::string>& texts) {
  PageJson list = PageJson::array();
  for (const std::string& text : texts) list.push_back(PageText(text));
  return list;
}

PageJson ErrorJson(const Error& error) {
  return {{"message", PageText(error.what())}, {"hint", PageText(error.hint())}};
}

}  // namespace upriver::server
