#include "compare/leaf_cells.h"

#include <algorithm>

namespace upriver {

LeafCells::LeafCells(const RowCodec& codec) : codec_(codec) {
  for (std::size_t column = 0; column < codec.fields().size(); ++column) {
    const Field& field = codec.fields()[column];
    if (!field.type.has_columns() || field.type.fields.empty()) {
      struct_of_.emplace_back();
      leaves_.push_back({field.name, field.type, column});
      continue;
    }
    struct_of_.emplace_back(structs_.size());
    for (const Leaf& leaf : structs_.emplace_back(RowCodec(field.type, {})).leaves()) {
      leaves_.push_back({field.name + "." + leaf.name, leaf.type, column});
    }
  }
}

std::vector<std::string_view> LeafCells::Of(std::string_view row) const {
  std::vector<std::string_view> columns = codec_.Cells(row);
  if (structs_.empty()) return columns;
  std::vector<std::string_view> cells;
  cells.reserve(leaves_.size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (!struct_of_[column]) {
      cells.push_back(columns[column]);
      continue;
    }
    const LeafCells& inner = structs_[*struct_of_[column]];
    if (RowCodec::IsNull(columns[column])) {
      cells.insert(cells.end(), inner.leaves().size(), RowCodec::NullCell());
    } else {
      // After the byte that says it is present, a struct's cell is a row of its fields.
      const std::vector<std::string_view> fields = inner.Of(columns[column].substr(1));
      cells.insert(cells.end(), fields.begin(), fields.end());
    }
  }
  return cells;
}

NestedChangeCounts::NestedChangeCounts(const RowCodec& codec)
    : codec_(codec),
      cells_(codec),
      totals_(codec),
      by_leaf_(cells_.leaves().size()),
      has_structs_(std::ranges::any_of(codec.fields(), [](const Field& f) { return f.type.has_columns(); })) {
}

void NestedChangeCounts::Add(const RowChange& change) {
  totals_.Add(codec_, change);
  if (!has_structs_ || !change.before || !change.after) return;
  const auto before = cells_.Of(*change.before);
  const auto after = cells_.Of(*change.after);
  for (std::size_t i = 0; i < by_leaf_.size(); ++i) {
    if (before[i] != after[i]) ++by_leaf_[i];
  }
}

std::vector<std::pair<std::string, std::int64_t>> NestedChangeCounts::ByColumn() const {
  std::vector<std::pair<std::string, std::int64_t>> counts;
  const std::vector<LeafCells::Leaf>& leaves = cells_.leaves();
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const std::size_t column = leaves[i].column;
    const std::string& name = codec_.fields()[column].name;
    const bool is_first = i == 0 || leaves[i - 1].column != column;
    if (is_first && totals_.by_field[column] > 0) counts.emplace_back(name, totals_.by_field[column]);
    if (leaves[i].name != name && by_leaf_[i] > 0) counts.emplace_back(leaves[i].name, by_leaf_[i]);
  }
  return counts;
}

}  // namespace upriver
