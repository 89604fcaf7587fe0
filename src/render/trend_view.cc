#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "base/text.h"
#include "render/views.h"

namespace upriver {
namespace {

struct TrendPoint {
  std::string version;
  std::string timestamp;
  std::string text;
  double value = 0;
};

struct TrendLine {
  int column = 0;
  std::string name;
  std::vector<TrendPoint> points;  ///< Those with a finite value.
};

/// The points with the largest steps from the point before, largest first.
std::vector<std::size_t> LargestSteps(const std::vector<TrendPoint>& points) {
  constexpr std::size_t kMarked = 3;
  const auto step = [&](std::size_t i) { return std::abs(points[i].value - points[i - 1].value); };
  std::vector<std::size_t> order(points.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::erase_if(order, [&](std::size_t i) { return step(i) == 0; });
  std::ranges::stable_sort(order, std::greater(), step);
  order.resize(std::min(order.size(), kMarked));
  return order;
}

class TrendWriter : public ResultWriter {
 public:
  explicit TrendWriter(const Canvas& canvas)
      : sink_(canvas.sink), screen_(canvas.screen), zone_(canvas.zone), rows_(PlainView(canvas)) {
    for (int column = 2; column < canvas.schema.num_fields(); ++column) {
      const GridColumn shown = ColumnOf(*canvas.schema.field(column));
      if (shown.align_right) lines_.push_back({column, Neutralise(shown.name), {}});
    }
  }

  void Write(const arrow::RecordBatch& batch) override {
    rows_->Write(batch);
    for (TrendLine& line : lines_) {
      for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
        const auto text = [&](int column) { return CellOf(batch, column, row, zone_).text; };
        const std::string number = text(line.column);
        char* end = nullptr;
        const double value = std::strtod(number.c_str(), &end);
        if (*end == '\0' && std::isfinite(value)) line.points.push_back({text(0), text(1), number, value});
      }
    }
  }

  void Finish() override {
    rows_->Finish();
    for (const TrendLine& line : lines_) {
      if (line.points.size() > 1) WriteChart(line);
    }
  }

 private:
  void WriteChart(const TrendLine& line) {
    constexpr int kHeight = 6;
    static constexpr std::array kEighths = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const std::vector<TrendPoint>& points = line.points;
    const TrendPoint& lowest = *std::ranges::min_element(points, {}, &TrendPoint::value);
    const TrendPoint& highest = *std::ranges::max_element(points, {}, &TrendPoint::value);
    const std::size_t margin = std::max(lowest.text.size(), highest.text.size());
    const std::size_t room = std::max(screen_.width - static_cast<int>(margin) - 3, 10);
    const std::size_t width =
        points.size() > room ? room : points.size() * std::min<std::size_t>(room / points.size(), 3);

    // A cell that stands for several points shows the last, unless one of them is marked.
    const std::vector<std::size_t> steps = LargestSteps(points);
    std::vector<std::size_t> shown(width);
    for (std::size_t x = 0; x < width; ++x) shown[x] = ((x + 1) * points.size() - 1) / width;
    std::string marks(width, ' ');
    for (std::size_t rank = steps.size(); rank-- > 0;) {
      const std::size_t x = steps[rank] * width / points.size();
      shown[x] = steps[rank];
      marks[x] = static_cast<char>('1' + rank);
    }
    sink_.Write(Format("\n{}\n", screen_.Paint(line.name, Style::kBold)));
    const double range = highest.value / 2 - lowest.value / 2;  // Halves, whose difference cannot overflow.
    for (int level = kHeight - 1; level >= 0; --level) {
      std::string label;
      if (level == kHeight - 1) label = highest.text;
      if (level == 0) label = lowest.text;
      std::string bars;
      for (const std::size_t at : shown) {
        const double share = range > 0 ? (points[at].value / 2 - lowest.value / 2) / range : 0;
        const int eighths = 1 + static_cast<int>(std::lround(share * (8 * kHeight - 1)));
        const Style style = std::ranges::count(steps, at) > 0 ? Style::kYellow : Style::kPlain;
        bars += screen_.Paint(kEighths[std::clamp(eighths - 8 * level, 0, 8)], style);
      }
      sink_.Write(Format("{:>{}} │{}\n", label, margin, bars));
    }
    sink_.Write(Format("{:>{}}  {}\n", "", margin, screen_.Paint(marks, Style::kYellow)));
    for (std::size_t rank = 0; rank < steps.size(); ++rank) {
      const TrendPoint& point = points[steps[rank]];
      sink_.Write(Format("  {} version {}, {}: {} -> {}\n",
                         screen_.Paint(Format("{}", rank + 1), Style::kYellow), point.version,
                         point.timestamp, points[steps[rank] - 1].text, point.text));
    }
  }

  ByteSink& sink_;
  Screen screen_;
  Zone zone_;
  std::unique_ptr<ResultWriter> rows_;
  std::vector<TrendLine> lines_;
};

}  // namespace

std::unique_ptr<ResultWriter> TrendView(const Canvas& canvas) {
  return std::make_unique<TrendWriter>(canvas);
}

}  // namespace upriver
