#include <arrow/array/array_base.h>
#include <arrow/type_traits.h>

#include "base/value_text.h"
#include "protocol/variant_text.h"
#include "render/views.h"

namespace upriver {
namespace {

class PlainWriter : public ResultWriter {
 public:
  PlainWriter(const Canvas& canvas, std::vector<GridColumn> columns)
      : grid_(canvas.sink, canvas.screen, std::move(columns)), zone_(canvas.zone) {}

  void Write(const arrow::RecordBatch& batch) override {
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      GridRow cells;
      cells.reserve(batch.num_columns());
      for (int column = 0; column < batch.num_columns(); ++column) {
        cells.push_back(CellOf(batch, column, row, zone_));
      }
      grid_.Add(std::move(cells));
    }
  }
  void Flush() override { grid_.Flush(); }
  void Finish() override { grid_.Finish(); }

 private:
  Grid grid_;
  Zone zone_;
};

}  // namespace

std::unique_ptr<ResultWriter> PlainView(const Canvas& canvas) {
  std::vector<GridColumn> columns;
  for (const auto& field : canvas.schema.fields()) columns.push_back(ColumnOf(*field));
  return std::make_unique<PlainWriter>(canvas, std::move(columns));
}

GridColumn ColumnOf(const arrow::Field& field) {
  const arrow::Type::type type = field.type()->id();
  return {.name = field.name(),
          .align_right = arrow::is_numeric(type) || arrow::is_decimal(type),
          .may_cut = arrow::is_base_binary_like(type) || arrow::is_nested(type)};
}

GridCell CellOf(const arrow::RecordBatch& batch, int column, std::int64_t row, const Zone& zone) {
  const arrow::Array& values = *batch.column(column);
  if (values.IsNull(row)) return GridCell("NULL", Style::kDim);
  std::string text;
  AppendFieldText(text, *batch.schema()->field(column), values, row, zone);
  return GridCell(text);
}

std::string TextOf(const arrow::RecordBatch& batch, const std::string& column, std::int64_t row,
                   const Zone& zone) {
  const auto values = batch.GetColumnByName(column);
  return values && values->IsValid(row) ? ValueText(*values, row, zone) : "";
}

}  // namespace upriver
