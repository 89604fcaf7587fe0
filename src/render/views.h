#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "render/grid.h"
#include "render/result_writer.h"

// The `table` format. `PlainView` shows a result as it is; the others retell one for a person at a terminal.

namespace upriver {

struct Canvas {
  ByteSink& sink;
  Screen screen;
  const arrow::Schema& schema;
  Zone zone;
  Time now = {};
};

using View = std::function<std::unique_ptr<ResultWriter>(const Canvas&)>;

struct ChangesShown {
  bool is_brief = false;    ///< Past the first 100 changes, or about 100 lines, the view only counts.
  bool whole_rows = false;  ///< An update too wide for one line still shows the cells that it left alone.
};

std::unique_ptr<ResultWriter> PlainView(const Canvas& canvas);
/// Who did what to how many rows, a line a commit.
std::unique_ptr<ResultWriter> HistoryView(const Canvas& canvas);
/// Runs of versions that share a fate.
std::unique_ptr<ResultWriter> RetentionView(const Canvas& canvas);
/// A line a change. The two images of an update become one line where `key` shows that they belong together.
View ChangesView(std::vector<std::string> key, ChangesShown shown = {});
/// A line a change: the key, the cells that changed, the user and the message.
View BlameView(std::vector<std::string> key);
/// One commit, as a page.
View ShowView(std::vector<std::string> key);
/// The findings under their commits, each commit with the command that shows it.
std::unique_ptr<ResultWriter> CheckView(const Canvas& canvas);
/// The rows, then a chart of each numeric column with its largest steps marked.
std::unique_ptr<ResultWriter> TrendView(const Canvas& canvas);

GridColumn ColumnOf(const arrow::Field& field);
GridCell CellOf(const arrow::RecordBatch& batch, int column, std::int64_t row, const Zone& zone);
/// The text of a value in the column of that name. Empty for NULL.
std::string TextOf(const arrow::RecordBatch& batch, const std::string& column, std::int64_t row,
                   const Zone& zone);

}  // namespace upriver
