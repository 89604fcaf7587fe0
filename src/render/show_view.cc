#include <arrow/array/array_nested.h>

#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "base/value_text.h"
#include "render/views.h"

namespace upriver {
namespace {

class ShowWriter : public ResultWriter {
 public:
  ShowWriter(const Canvas& canvas, std::vector<std::string> key)
      : sink_(canvas.sink), screen_(canvas.screen), zone_(canvas.zone), key_(std::move(key)) {}

  void Write(const arrow::RecordBatch& batch) override {
    if (batch.num_rows() == 0) return;
    const auto text = [&](const std::string& column) { return TextOf(batch, column, 0, zone_); };
    const std::string heading = Neutralise(Format("version {}  {}", text("version"), text("operation")));
    sink_.Write(screen_.Paint(heading, Style::kBold) + "\n");
    Line("when", text("timestamp"));
    Line("who", text("userName").empty() ? text("userId") : text("userName"));
    Line("engine", text("engineInfo"));
    Line("job", text("job"));
    Line("why", text("userMetadata"));
    for (const auto& [name, value] : Entries(batch, "operationParameters")) {
      if (value != "[]" && value != "{}" && value != "null") Line(name, value);
    }
    Line("schema", text("schema_change"));
    Line("settings", text("property_change"));
    std::vector<std::string> counts;
    for (const std::string change : {"inserted", "updated", "deleted"}) {
      if (const std::string rows = text("rows_" + change); !rows.empty())
        counts.push_back(rows + " " + change);
    }
    Line("rows", Join(counts));
    for (const auto& [column, rows] : Entries(batch, "column_changes")) {
      Line("changed", Format("{} in {}", column, Plural(ParseInt(rows).value_or(0), "row")));
    }
    WriteFirstRows(static_cast<const arrow::ListArray&>(*batch.GetColumnByName("first_rows")));
  }

 private:
  static std::vector<std::pair<std::string, std::string>> Entries(const arrow::RecordBatch& batch,
                                                                  const std::string& column) {
    const auto map = std::static_pointer_cast<arrow::MapArray>(batch.GetColumnByName(column));
    std::vector<std::pair<std::string, std::string>> entries;
    for (std::int64_t i = map->value_offset(0); map->IsValid(0) && i < map->value_offset(1); ++i) {
      entries.emplace_back(ValueText(*map->keys(), i, {}), ValueText(*map->items(), i, {}));
    }
    return entries;
  }

  void Line(const std::string& label, const std::string& value) {
    if (value.empty()) return;
    sink_.Write(Format("  {} {}\n", screen_.Paint(Format("{:<10}", Neutralise(label)), Style::kDim),
                       Neutralise(value)));
  }

  void WriteFirstRows(const arrow::ListArray& list) {
    if (list.IsNull(0) || list.value_length(0) == 0) return;
    const auto rows = Unwrap(arrow::RecordBatch::FromStructArray(list.value_slice(0)));
    sink_.Write("\nThe first changes:\n");
    const auto writer = ChangesView(key_)({sink_, screen_, *rows->schema(), zone_});
    writer->Write(*rows);
    writer->Flush();
  }

  ByteSink& sink_;
  Screen screen_;
  Zone zone_;
  std::vector<std::string> key_;
};

}  // namespace

View ShowView(std::vector<std::string> key) {
  return [key = std::move(key)](const Canvas& canvas) -> std::unique_ptr<ResultWriter> {
    return std::make_unique<ShowWriter>(canvas, key);
  };
}

}  // namespace upriver
