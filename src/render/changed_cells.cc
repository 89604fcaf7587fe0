#include "render/changed_cells.h"

#include <arrow/array/array_nested.h>
#include <arrow/type.h>

#include <utility>

#include "base/text.h"
#include "protocol/variant_text.h"
#include "render/views.h"

namespace upriver {

std::vector<NamedCell> LeavesOf(const arrow::RecordBatch& batch, int column, std::int64_t row,
                                const Zone& zone) {
  const arrow::Field& field = *batch.schema()->field(column);
  if (field.type()->id() != arrow::Type::STRUCT || IsVariant(field)) {
    return {{field.name(), CellOf(batch, column, row, zone)}};
  }
  const auto values = std::static_pointer_cast<arrow::StructArray>(batch.column(column));
  const auto fields =
      arrow::RecordBatch::Make(arrow::schema(field.type()->fields()), values->length(), values->fields());
  std::vector<NamedCell> leaves;
  for (int i = 0; i < fields->num_columns(); ++i) {
    for (NamedCell& leaf : LeavesOf(*fields, i, row, zone)) {
      if (values->IsNull(row)) leaf.cell = GridCell("NULL", Style::kDim);
      leaves.push_back({field.name() + "." + leaf.name, std::move(leaf.cell)});
    }
  }
  return leaves;
}

bool LookAlike(const GridCell& a, const GridCell& b) { return a.text == b.text && a.style == b.style; }

GridCell Visible(const GridCell& cell) {
  const bool unclear = cell.text.empty() || Trim(cell.text) != cell.text || cell.text == "NULL";
  return unclear && cell.style == Style::kPlain ? GridCell(Format("\"{}\"", cell.text)) : cell;
}

GridCell ChangedLeaves(const std::vector<NamedCell>& before, const std::vector<NamedCell>& after,
                       const Screen& screen) {
  GridCell all;
  all.keep_whole = true;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (LookAlike(before[i].cell, after[i].cell)) continue;
    const GridCell name(Format("{}{}: ", all.text.empty() ? "" : ", ", after[i].name));
    const GridCell change = GridCell::Change(Visible(before[i].cell), Visible(after[i].cell), screen);
    all.text += name.text + change.text;
    all.width += name.width + change.width;
  }
  return all;
}

}  // namespace upriver
