#include "render/grid.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace upriver {
namespace {

constexpr int kGap = 2;
constexpr int kNarrowestCut = 12;
/// One huge value sticks out of its column rather than padding every other row to its size.
constexpr int kWidestPadding = 1000;
constexpr std::size_t kPageRows = 2000;
constexpr std::size_t kPageBytes = 4 << 20;

int LineWidth(const std::vector<int>& widths) {
  return std::accumulate(widths.begin(), widths.end(), kGap * (static_cast<int>(widths.size()) - 1));
}

}  // namespace

GridCell::GridCell(std::string_view raw, Style style)
    : text(Neutralise(raw)), width(DisplayWidth(text)), style(style) {}

GridCell GridCell::Change(const GridCell& before, const GridCell& after, const Screen& screen) {
  GridCell cell(" -> ");
  cell.text = screen.Paint(before.text, Style::kRed) + cell.text + screen.Paint(after.text, Style::kGreen);
  cell.width += before.width + after.width;
  cell.keep_whole = true;
  return cell;
}

Grid::Grid(ByteSink& sink, Screen screen, std::vector<GridColumn> columns)
    : sink_(sink), screen_(screen), columns_(std::move(columns)) {
  for (const GridColumn& column : columns_) {
    full_widths_.push_back(header_.emplace_back(column.name, Style::kBold).width);
  }
  least_widths_ = full_widths_;
}

void Grid::Add(GridRow row) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    const int width = std::min(row[i].width, kWidestPadding);
    const bool may_cut = columns_[i].may_cut && !row[i].keep_whole;
    full_widths_[i] = std::max(full_widths_[i], width);
    least_widths_[i] = std::max(least_widths_[i], may_cut ? std::min(width, kNarrowestCut) : width);
    page_bytes_ += row[i].text.size();
  }
  page_.push_back(std::move(row));
  ++rows_;
  if (page_.size() >= kPageRows || page_bytes_ >= kPageBytes) Flush();
}

std::vector<int> Grid::Fit() const {
  if (!screen_.is_terminal() || rows_ == 0 || LineWidth(full_widths_) <= screen_.width) return full_widths_;
  if (rows_ == 1 || LineWidth(least_widths_) > screen_.width) return {};
  std::vector<int> widths(columns_.size());
  for (int cap = screen_.width;; --cap) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::clamp(cap, least_widths_[i], full_widths_[i]);
    }
    if (LineWidth(widths) <= screen_.width) return widths;
  }
}

void Grid::Flush() {
  if (page_.empty()) return;
  const std::vector<int> previous = std::exchange(widths_, Fit());
  if (!widths_.empty() && (!started_ || (screen_.is_terminal() && widths_ != previous))) WriteHeader();
  for (const GridRow& row : page_) {
    widths_.empty() ? WriteRecord(row) : WriteRow(row);
    started_ = true;
  }
  page_.clear();
  page_bytes_ = 0;
}

void Grid::Finish(std::string summary) {
  Flush();
  if (rows_ == 0) {
    widths_ = full_widths_;
    if (!screen_.is_terminal() || LineWidth(widths_) <= screen_.width) WriteHeader();
  }
  if (!screen_.is_terminal() || (rows_ == 1 && summary.empty())) return;
  if (summary.empty()) summary = Plural(rows_, "row");
  if (cut_) summary += "; text is cut at …, and whole with --format csv";
  sink_.Write(screen_.Paint(Format("({})", summary), Style::kDim) + "\n");
}

void Grid::WriteHeader() {
  WriteRow(header_);
  GridRow rules;
  for (const int width : widths_) rules.emplace_back(std::string(width, '-'), Style::kDim);
  WriteRow(rules);
}

void Grid::WriteRow(const GridRow& row) {
  std::string line;
  int padding = 0;  // Owed before the next text, so that no line ends in spaces.
  for (std::size_t i = 0; i < row.size(); ++i) {
    GridCell shortened;
    const bool cut = screen_.is_terminal() && row[i].width > widths_[i];
    if (cut) shortened = GridCell(CutToWidth(row[i].text, widths_[i]), row[i].style);
    cut_ |= cut;
    const GridCell& cell = cut ? shortened : row[i];
    const int spare = std::max(0, widths_[i] - cell.width);
    if (columns_[i].align_right) padding += spare;
    if (!cell.text.empty()) {
      line.append(std::exchange(padding, 0), ' ');
      line += screen_.Paint(cell.text, cell.style);
    }
    padding += kGap + (columns_[i].align_right ? 0 : spare);
  }
  sink_.Write(line += '\n');
}

void Grid::WriteRecord(const GridRow& row) {
  if (record_lines_left_ <= 0) {
    ++rows_left_out_;
    return;
  }
  const int name_width = std::ranges::max(header_, {}, &GridCell::width).width;
  const auto unchanged = std::ranges::count_if(row, &GridCell::is_unchanged);
  std::string lines = started_ ? "\n" : "";
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (row[i].is_unchanged) continue;
    const int padding = row[i].text.empty() ? 0 : name_width - header_[i].width + kGap;
    lines += screen_.Paint(header_[i].text, Style::kBold) + std::string(padding, ' ') +
             screen_.Paint(row[i].text, row[i].style);
    if (i == 0 && unchanged > 0) {
      lines += screen_.Paint(Format("  ({} left out)", Plural(unchanged, "unchanged column")), Style::kDim);
    }
    lines += '\n';
  }
  record_lines_left_ -= std::ranges::count(lines, '\n');
  sink_.Write(lines);
}

}  // namespace upriver
