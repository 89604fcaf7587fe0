#include <algorithm>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "render/changed_cells.h"
#include "render/views.h"

namespace upriver {
namespace {

class BlameWriter : public ResultWriter {
 public:
  BlameWriter(const Canvas& canvas, const std::vector<std::string>& key)
      : screen_(canvas.screen),
        zone_(canvas.zone),
        key_(KeyColumns(canvas.schema, key)),
        grid_(canvas.sink, canvas.screen, Columns(canvas.schema, key_)) {}

  void Write(const arrow::RecordBatch& batch) override {
    const int table_columns = batch.schema()->GetFieldIndex("_change_type");
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      const auto text = [&](const std::string& column) { return TextOf(batch, column, row, zone_); };
      const std::string type = text("_change_type");
      std::vector<NamedCell> leaves;
      for (int column = 0; column < table_columns; ++column) {
        if (std::ranges::count(key_, column) > 0) continue;
        std::ranges::move(LeavesOf(batch, column, row, zone_), std::back_inserter(leaves));
      }
      // The old image of an update comes just before the new one.
      if (type == "update_preimage") {
        before_ = std::move(leaves);
        continue;
      }
      GridRow cells = {GridCell(text("_commit_version"), Style::kYellow)};
      for (const int column : key_) cells.push_back(CellOf(batch, column, row, zone_));
      if (type == "update_postimage") {
        cells.push_back(ChangedLeaves(before_, leaves, screen_, zone_));
      } else {
        cells.push_back(type == "insert" ? GridCell("inserted", Style::kGreen)
                                         : GridCell("deleted", Style::kRed));
      }
      cells.emplace_back(text("_user"));
      cells.emplace_back(text("_message"));
      grid_.Add(std::move(cells));
      ++changes_;
    }
  }

  void Finish() override { grid_.Finish(Plural(changes_, "change") + "; --full shows whole rows and times"); }

 private:
  static std::vector<int> KeyColumns(const arrow::Schema& schema, const std::vector<std::string>& key) {
    std::vector<int> columns;
    for (int at = 0; at < schema.GetFieldIndex("_change_type"); ++at) {
      const auto names_it = [&](const std::string& name) {
        return EqualsIgnoreCase(name, schema.field(at)->name());
      };
      if (std::ranges::any_of(key, names_it)) columns.push_back(at);
    }
    return columns;
  }

  static std::vector<GridColumn> Columns(const arrow::Schema& schema, const std::vector<int>& key) {
    std::vector<GridColumn> columns = {{.name = "version", .align_right = true}};
    for (const int at : key) columns.push_back(ColumnOf(*schema.field(at)));
    columns.insert(
        columns.end(),
        {{.name = "change"}, {.name = "user", .may_cut = true}, {.name = "message", .may_cut = true}});
    return columns;
  }

  Screen screen_;
  Zone zone_;
  std::vector<int> key_;
  Grid grid_;
  std::vector<NamedCell> before_;
  std::int64_t changes_ = 0;
};

}  // namespace

View BlameView(std::vector<std::string> key) {
  return [key = std::move(key)](const Canvas& canvas) -> std::unique_ptr<ResultWriter> {
    return std::make_unique<BlameWriter>(canvas, key);
  };
}

}  // namespace upriver
