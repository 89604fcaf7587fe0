#include <algorithm>
#include <map>

#include "base/text.h"
#include "render/changed_cells.h"
#include "render/views.h"

namespace upriver {
namespace {

constexpr std::int64_t kBriefLines = 100;

/// What the commit's columns are called here. They come first, after the sign of the change.
constexpr std::array<std::pair<std::string_view, const char*>, 4> kCommitColumns = {
    {{"_commit_version", "version"},
     {"_commit_timestamp", "timestamp"},
     {"_user", "user"},
     {"_operation", "operation"}}};

/// The source column of each shown column.
std::vector<int> ShownOrder(const arrow::Schema& schema) {
  std::vector<int> order = {schema.GetFieldIndex("_change_type")};
  for (const auto& [name, label] : kCommitColumns) {
    if (const int at = schema.GetFieldIndex(name); at >= 0) order.push_back(at);
  }
  for (int at = 0; at < schema.num_fields(); ++at) {
    if (std::ranges::find(order, at) == order.end()) order.push_back(at);
  }
  return order;
}

std::vector<GridColumn> ShownColumns(const arrow::Schema& schema) {
  std::vector<GridColumn> columns;
  for (const int at : ShownOrder(schema)) {
    GridColumn& column = columns.emplace_back(ColumnOf(*schema.field(at)));
    for (const auto& [name, label] : kCommitColumns) {
      if (column.name == name) column.name = label;
    }
  }
  columns[0].name.clear();
  return columns;
}

struct ChangedRow {
  GridRow cells;
  std::map<std::size_t, std::vector<NamedCell>> fields;  ///< Of the structs among the cells of an update.
};

class ChangesWriter : public ResultWriter {
 public:
  ChangesWriter(const Canvas& canvas, const std::vector<std::string>& key, ChangesShown shown)
      : most_shown_(shown.is_brief ? kBriefLines : INT64_MAX),
        whole_rows_(shown.whole_rows),
        grid_(canvas.sink, canvas.screen, ShownColumns(canvas.schema)),
        screen_(canvas.screen),
        zone_(canvas.zone),
        order_(ShownOrder(canvas.schema)) {
    grid_.LimitRecordLines(most_shown_);
    for (std::size_t at = 0; at < order_.size(); ++at) {
      const std::string& name = canvas.schema.field(order_[at])->name();
      if (std::ranges::count(kCommitColumns, name, [](const auto& entry) { return entry.first; }) > 0) {
        ++commit_columns_;
      }
      if (std::ranges::any_of(key, [&](const auto& part) { return EqualsIgnoreCase(part, name); })) {
        key_.push_back(at);
      }
    }
    if (key_.size() != key.size()) key_.clear();
  }

  void Write(const arrow::RecordBatch& batch) override {
    // A recorded feed may hold all of a commit's old images before its new ones.
    constexpr std::size_t kMostWaiting = 10'000;
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      const std::string version = TextOf(batch, "_commit_version", row, zone_);
      if (std::exchange(version_, version) != version || waiting_.size() >= kMostWaiting) ShowWaiting();
      const std::string type = TextOf(batch, "_change_type", row, zone_);
      const bool is_shown = changes_ < most_shown_;
      ++counts_[type];
      if (type != "update_preimage") ++changes_;
      if (!is_shown) continue;
      ChangedRow changed;
      for (const int column : order_) {
        if (type.starts_with("update_") && batch.column(column)->type_id() == arrow::Type::STRUCT) {
          changed.fields[changed.cells.size()] = LeavesOf(batch, column, row, zone_);
        }
        changed.cells.push_back(CellOf(batch, column, row, zone_));
      }
      Add(std::move(changed));
    }
  }

  void Flush() override {
    ShowWaiting();
    grid_.Flush();
  }

  void Finish() override {
    Flush();
    std::string summary = Format("{} inserted, {} updated, {} deleted", counts_["insert"],
                                 counts_["update_postimage"], counts_["delete"]);
    if (const std::int64_t shown = std::min(changes_, most_shown_) - grid_.rows_left_out();
        shown < changes_) {
      summary += Format("; the first {} shown, and more with --limit N, -o FILE or a pipe",
                        shown == 1 ? "is" : Format("{} are", shown));
    }
    grid_.Finish(summary);
  }

 private:
  void Add(ChangedRow row) {
    const std::string type = row.cells[0].text;
    if (key_.empty() || !type.starts_with("update_")) return Show(std::move(row.cells));
    std::string key;
    for (const std::size_t at : key_) key += Visible(row.cells[at]).text + '\n';
    const auto before = waiting_.find(key);
    if (type == "update_preimage") {
      if (before != waiting_.end()) ShowWaiting();
      waiting_[key] = std::move(row);
    } else if (before == waiting_.end()) {
      Show(std::move(row.cells));
    } else {
      ShowUpdate(waiting_.extract(before).mapped(), std::move(row));
    }
  }

  void Show(GridRow row) {
    const std::string type = row[0].text;
    const Style style = type == "insert" || type == "update_postimage" ? Style::kGreen : Style::kRed;
    row[0] =
        GridCell(Format("{}{}", type.starts_with("update_") ? "~" : "", style == Style::kGreen ? "+" : "-"));
    for (GridCell& cell : row) {
      if (cell.style == Style::kPlain) cell.style = style;
    }
    grid_.Add(std::move(row));
  }

  void ShowUpdate(const ChangedRow& before, ChangedRow after) {
    GridRow& cells = after.cells;
    cells[0] = GridCell("~", Style::kYellow);
    for (std::size_t i = 1; i < cells.size(); ++i) {
      if (LookAlike(before.cells[i], cells[i])) {
        cells[i].is_unchanged = !whole_rows_ && i > commit_columns_ && std::ranges::count(key_, i) == 0;
        continue;
      }
      const GridCell fields = after.fields.contains(i)
                                  ? ChangedLeaves(before.fields.at(i), after.fields[i], screen_, zone_)
                                  : GridCell();
      cells[i] = fields.text.empty() ? GridCell::Change(Visible(before.cells[i]), Visible(cells[i]), screen_)
                                     : fields;
    }
    grid_.Add(std::move(cells));
  }

  void ShowWaiting() {
    for (auto& [key, row] : waiting_) Show(std::move(row.cells));
    waiting_.clear();
  }

  std::int64_t most_shown_;
  bool whole_rows_;
  std::size_t commit_columns_ = 0;
  std::int64_t changes_ = 0;
  Grid grid_;
  Screen screen_;
  Zone zone_;
  std::vector<int> order_;
  std::vector<std::size_t> key_;
  std::string version_;
  std::map<std::string, ChangedRow> waiting_;  ///< Old images of this commit, by key.
  std::map<std::string, std::int64_t> counts_;
};

}  // namespace

View ChangesView(std::vector<std::string> key, ChangesShown shown) {
  return [key = std::move(key), shown](const Canvas& canvas) -> std::unique_ptr<ResultWriter> {
    if (canvas.schema.GetFieldIndex("_change_type") < 0) return PlainView(canvas);
    return std::make_unique<ChangesWriter>(canvas, key, shown);
  };
}

}  // namespace upriver
