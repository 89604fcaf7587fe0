#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "render/byte_sink.h"
#include "render/terminal_text.h"

namespace upriver {

struct GridColumn {
  std::string name;
  bool align_right = false;
  /// Whether a value may be cut short to fit a terminal. A number or a time would then read as another.
  bool may_cut = false;
};

struct GridCell {
  explicit GridCell(std::string_view raw = {}, Style style = Style::kPlain);
  /// "before -> after", which is never cut.
  static GridCell Change(const GridCell& before, const GridCell& after, const Screen& screen);

  std::string text;  ///< Neutralised.
  int width;
  Style style;
  bool keep_whole = false;
  bool is_unchanged = false;  ///< It is only counted if its row is shown one value a line.
};

using GridRow = std::vector<GridCell>;

/// Lays rows out in aligned columns, a page at a time: a column widens when a later page needs it to.
/// Only on a terminal does it cut text, and says so; rows that cannot fit there are shown one value a line.
class Grid {
 public:
  Grid(ByteSink& sink, Screen screen, std::vector<GridColumn> columns);

  /// Rows that are shown one value a line stop once they have taken this many lines.
  void LimitRecordLines(std::int64_t lines) { record_lines_left_ = lines; }
  /// How many rows that has left out, as of the last `Flush`.
  std::int64_t rows_left_out() const { return rows_left_out_; }

  void Add(GridRow row);
  void Flush();
  /// On a terminal, ends with `summary`, by default the number of rows.
  void Finish(std::string summary = {});

 private:
  /// The width of each column, or nothing if the rows cannot fit.
  std::vector<int> Fit() const;
  void WriteHeader();
  void WriteRow(const GridRow& row);
  void WriteRecord(const GridRow& row);

  ByteSink& sink_;
  Screen screen_;
  std::vector<GridColumn> columns_;
  GridRow header_;
  std::vector<int> full_widths_;
  std::vector<int> least_widths_;
  std::vector<int> widths_;  ///< As last laid out.
  std::vector<GridRow> page_;
  std::size_t page_bytes_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t record_lines_left_ = INT64_MAX;
  std::int64_t rows_left_out_ = 0;
  bool started_ = false;
  bool cut_ = false;
};

}  // namespace upriver
