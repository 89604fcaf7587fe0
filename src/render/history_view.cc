#include <arrow/array/array_nested.h>

#include "base/text.h"
#include "base/value_text.h"
#include "dialect/lexer.h"
#include "log/commit_metrics.h"
#include "render/views.h"

namespace upriver {
namespace {

Properties MapOf(const arrow::RecordBatch& batch, const std::string& column, std::int64_t row) {
  const auto map = std::dynamic_pointer_cast<arrow::MapArray>(batch.GetColumnByName(column));
  Properties entries;
  if (!map || map->IsNull(row)) return entries;
  for (std::int64_t i = map->value_offset(row); i < map->value_offset(row + 1); ++i) {
    if (map->items()->IsValid(i)) entries[ValueText(*map->keys(), i, {})] = ValueText(*map->items(), i, {});
  }
  return entries;
}

/// "+3 ~2 -1": rows inserted, updated and deleted, as far as the commit recorded them.
std::string RowCounts(const arrow::RecordBatch& batch, std::int64_t row) {
  const Properties recorded = MapOf(batch, "operationMetrics", row);
  CommitRows rows = CountCommitRows({recorded.begin(), recorded.end()});
  if (batch.GetColumnByName("rows_inserted")) {
    const auto count = [&](const std::string& column) { return ParseInt(TextOf(batch, column, row, {})); };
    rows = {.inserted = count("rows_inserted"),
            .updated = count("rows_updated"),
            .deleted = count("rows_deleted")};
  }
  std::vector<std::string> parts;
  if (rows.inserted > 0) parts.push_back(Format("+{}", *rows.inserted));
  if (rows.updated > 0) parts.push_back(Format("~{}", *rows.updated));
  if (rows.deleted > 0) parts.push_back(Format("-{}", *rows.deleted));
  return Join(parts, " ");
}

/// The message, any change of the schema, then the parameters that say something.
std::string Details(const std::string& message, const std::string& schema_change,
                    const Properties& parameters) {
  std::vector<std::string> parts;
  if (!message.empty()) parts.push_back(Format("\"{}\"", message));
  if (!schema_change.empty()) parts.push_back(schema_change);
  for (const auto& [name, value] : parameters) {
    std::string_view text = value;
    if (text.empty() || text == "[]" || text == "{}" || text == "null" || text == "false") continue;
    if (name == "mode" && text == "Append") continue;
    // Lists are JSON inside a string. One plain item reads better without the wrapping.
    const std::vector<Token> tokens = text.starts_with("[\"") ? Tokenize(text) : std::vector<Token>();
    if (tokens.size() == 4 && tokens[2].Is("]")) text = tokens[1].text;
    parts.push_back(Format("{}: {}", name, text));
  }
  return Join(parts, "; ");
}

class HistoryWriter : public ResultWriter {
 public:
  explicit HistoryWriter(const Canvas& canvas)
      : has_tables_(canvas.schema.GetFieldIndex("table") == 0),
        grid_(canvas.sink, canvas.screen, Columns(has_tables_)),
        zone_(canvas.zone) {}

  void Write(const arrow::RecordBatch& batch) override {
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      const auto text = [&](const std::string& column) { return TextOf(batch, column, row, zone_); };
      std::vector<GridCell> cells = {GridCell(text("version"), Style::kYellow),
                                     GridCell(text("timestamp")),
                                     GridCell(text("userName")),
                                     GridCell(text("operation"), Style::kCyan),
                                     GridCell(RowCounts(batch, row)),
                                     GridCell(Details(text("userMetadata"), text("schema_change"),
                                                      MapOf(batch, "operationParameters", row)))};
      if (has_tables_) cells.emplace(cells.begin(), text("table"));
      grid_.Add(std::move(cells));
    }
  }
  void Finish() override { grid_.Finish(); }

 private:
  static std::vector<GridColumn> Columns(bool has_tables) {
    std::vector<GridColumn> columns = {{.name = "version", .align_right = true},
                                       {.name = "timestamp"},
                                       {.name = "user", .may_cut = true},
                                       {.name = "operation", .may_cut = true},
                                       {.name = "rows"},
                                       {.name = "details", .may_cut = true}};
    if (has_tables) columns.insert(columns.begin(), {.name = "table"});
    return columns;
  }

  bool has_tables_;
  Grid grid_;
  Zone zone_;
};

}  // namespace

std::unique_ptr<ResultWriter> HistoryView(const Canvas& canvas) {
  return std::make_unique<HistoryWriter>(canvas);
}

}  // namespace upriver
