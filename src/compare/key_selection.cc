#include "compare/key_selection.h"

namespace upriver {

void KeySelection::Range::Add(std::string_view cell) {
  if (RowCodec::IsNull(cell)) {
    has_null = true;
    return;
  }
  if (low.empty() || cell < low) low = cell;
  if (cell > high) high = cell;
}

Predicate KeySelection::Range::Filter(const Field& field) const {
  if (field.type.is_nested() || field.type.kind == Type::kVariant) return {};
  const auto compare = [&](Predicate::Op op, const std::string& cell) {
    return Predicate{.op = op, .column = {field.name}, .value = RowCodec::ValueOf(cell, field.type)};
  };
  std::vector<Predicate> choices;
  if (has_null) choices.push_back({.op = Predicate::kIsNull, .column = {field.name}});
  if (!low.empty()) {
    choices.push_back(
        Predicate::And({compare(Predicate::kGreaterOrEqual, low), compare(Predicate::kLessOrEqual, high)}));
  }
  return Predicate::Or(std::move(choices));
}

KeySelection::KeySelection(RowCodec codec, std::int64_t most_bytes)
    : codec_(std::move(codec)), ranges_(codec_.key_columns()), spare_bytes_(most_bytes) {}

void KeySelection::Add(std::string_view key) {
  constexpr std::int64_t kOverheadBytes = 64;
  if (is_exact_ && !keys_.emplace(key).second) return;
  const auto cells = codec_.Cells(key);
  for (std::size_t i = 0; i < cells.size(); ++i) ranges_[i].Add(cells[i]);
  spare_bytes_ -= std::ssize(key) + kOverheadBytes;
  if (is_exact_ && spare_bytes_ < 0) {
    is_exact_ = false;
    keys_ = decltype(keys_)();
  }
}

std::vector<std::string> KeySelection::Corners() const {
  if (empty()) return {};
  std::string least;
  std::string greatest;
  std::string nulls;
  for (const Range& range : ranges_) {
    least += range.low.empty() ? RowCodec::NullCell() : range.low;
    greatest += range.high.empty() ? RowCodec::NullCell() : range.high;
    nulls += range.has_null ? RowCodec::NullCell() : range.low;
  }
  return {least, greatest, nulls};
}

Predicate KeySelection::FilterOf(const std::vector<Range>& ranges) const {
  std::vector<Predicate> columns;
  for (std::size_t i = 0; i < ranges.size(); ++i) columns.push_back(ranges[i].Filter(codec_.fields()[i]));
  return Predicate::And(std::move(columns));
}

Predicate KeySelection::Filter() const {
  // A few keys may lie far apart, and then skip much that their bounds would not.
  constexpr std::size_t kMostListedCells = 128;
  if (!is_exact_ || keys_.size() * ranges_.size() > kMostListedCells) return FilterOf(ranges_);
  std::vector<Predicate> choices;
  for (const std::string& key : keys_) {
    std::vector<Range> points;
    for (const std::string_view cell : codec_.Cells(key)) points.emplace_back().Add(cell);
    choices.push_back(FilterOf(points));
  }
  return Predicate::Or(std::move(choices));
}

}  // namespace upriver
