#include "render/changed_cells.h"

#include <arrow/array/array_nested.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "protocol/variant_text.h"
#include "render/views.h"

namespace upriver {
namespace {

void AppendCell(GridCell& all, const GridCell& more) {
  all.text += more.text;
  all.width += more.width;
}

void AppendChange(GridCell& all, const std::string& name, const GridCell& before, const GridCell& after,
                  const Screen& screen) {
  AppendCell(all, GridCell(Format("{}{}: ", all.text.empty() ? "" : ", ", name)));
  AppendCell(all, GridCell::Change(before, after, screen));
}

void AppendChangedPaths(GridCell& all, const std::string& name, const std::vector<VariantChange>& changes,
                        const Screen& screen) {
  constexpr std::size_t kMostShown = 10;
  const auto side = [](const std::optional<std::string>& json) {
    return json ? GridCell(*json) : GridCell("absent", Style::kDim);
  };
  for (std::size_t i = 0; i < std::min(changes.size(), kMostShown); ++i) {
    const VariantChange& change = changes[i];
    const std::string path = change.path.empty() ? name : Format("{}:{}", name, change.path);
    AppendChange(all, path, side(change.before), side(change.after), screen);
  }
  if (changes.size() > kMostShown)
    AppendCell(all, GridCell(Format(", and {} more in {}", changes.size() - kMostShown, name)));
}

}  // namespace

std::vector<NamedCell> LeavesOf(const arrow::RecordBatch& batch, int column, std::int64_t row,
                                const Zone& zone) {
  const arrow::Field& field = *batch.schema()->field(column);
  if (field.type()->id() != arrow::Type::STRUCT || IsVariant(field)) {
    const bool has_paths = IsVariant(field) && batch.column(column)->IsValid(row);
    return {{field.name(), CellOf(batch, column, row, zone),
             has_paths ? batch.column(column)->Slice(row, 1) : nullptr}};
  }
  const auto values = std::static_pointer_cast<arrow::StructArray>(batch.column(column));
  const auto fields =
      arrow::RecordBatch::Make(arrow::schema(field.type()->fields()), values->length(), values->fields());
  std::vector<NamedCell> leaves;
  for (int i = 0; i < fields->num_columns(); ++i) {
    for (NamedCell& leaf : LeavesOf(*fields, i, row, zone)) {
      if (values->IsNull(row)) leaf = {leaf.name, GridCell("NULL", Style::kDim)};
      leaf.name = field.name() + "." + leaf.name;
      leaves.push_back(std::move(leaf));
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
                       const Screen& screen, const Zone& zone) {
  GridCell all;
  all.keep_whole = true;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (LookAlike(before[i].cell, after[i].cell)) continue;
    if (before[i].variant && after[i].variant) {
      AppendChangedPaths(all, after[i].name,
                         VariantChanges(*before[i].variant, 0, *after[i].variant, 0, zone), screen);
    } else {
      AppendChange(all, after[i].name, Visible(before[i].cell), Visible(after[i].cell), screen);
    }
  }
  return all;
}

}  // namespace upriver
