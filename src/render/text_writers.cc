#include <arrow/array/array_base.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/value_text.h"
#include "protocol/variant_text.h"
#include "render/result_writer.h"
#include "render/terminal_text.h"

namespace upriver {
namespace {

/// Exact bytes for a file or a pipe, and harmless ones for a terminal.
class TextWriter : public ResultWriter {
 protected:
  TextWriter(ByteSink& sink, Zone zone)
      : zone_(std::move(zone)), sink_(sink), is_terminal_(sink.is_terminal()) {}

  void EndLine(std::string_view ending) {
    line_ += ending;
    if (is_terminal_) line_ = Neutralise(line_, LineBreaks::kKeep);
    sink_.Write(line_);
    line_.clear();
  }

  Zone zone_;
  std::string line_;

 private:
  ByteSink& sink_;
  bool is_terminal_;
};

class CsvWriter : public TextWriter {
 public:
  CsvWriter(ByteSink& sink, const arrow::Schema& schema, const Zone& zone, CsvDialect dialect)
      : TextWriter(sink, zone), excel_(dialect == CsvDialect::kExcel), ending_(excel_ ? "\r\n" : "\n") {
    if (schema.num_fields() == 0) return;
    if (excel_) line_ = "\xEF\xBB\xBF";  // Without it Excel reads the system's code page.
    for (int column = 0; column < schema.num_fields(); ++column) {
      if (column > 0) line_ += ',';
      AppendField(schema.field(column)->name(), false);
    }
    EndLine(ending_);
  }

  void Write(const arrow::RecordBatch& batch) override {
    const arrow::ArrayVector& columns = batch.columns();
    const arrow::FieldVector& fields = batch.schema()->fields();
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      for (std::size_t column = 0; column < columns.size(); ++column) {
        if (column > 0) line_ += ',';
        if (columns[column]->IsNull(row)) continue;
        value_.clear();
        AppendFieldText(value_, *fields[column], *columns[column], row, zone_);
        const auto type = columns[column]->type_id();
        AppendField(value_, (arrow::is_numeric(type) || arrow::is_decimal(type)) && value_ != "-Infinity");
      }
      EndLine(ending_);
    }
  }

 private:
  static bool LooksLikeFormula(std::string_view text) {
    if (text.starts_with('\t') || text.starts_with('\r')) return true;
    text = Trim(text);
    constexpr std::array<std::string_view, 8> kSigns = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    return std::ranges::any_of(kSigns, [&](std::string_view sign) { return text.starts_with(sign); });
  }

  static bool NeedsQuotes(std::string_view text) {
    // An empty string is quoted, which tells it from NULL. So are other delimiters, which readers guess at.
    return text.empty() || std::ranges::any_of(text, [](char c) {
             return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t';
           });
  }

  void AppendField(std::string_view text, bool is_number) {
    const bool defuse = excel_ && !is_number && LooksLikeFormula(text);
    if (is_number || (!defuse && !NeedsQuotes(text))) {
      line_ += text;
      return;
    }
    line_ += defuse ? "\"'" : "\"";
    for (const char c : text) {
      if (c == '"') line_ += '"';
      line_ += c;
    }
    line_ += '"';
  }

  bool excel_;
  std::string_view ending_;
  std::string value_;
};

class JsonWriter : public TextWriter {
 public:
  JsonWriter(ByteSink& sink, const arrow::Schema& schema, const Zone& zone, JsonLayout layout)
      : TextWriter(sink, zone), array_(layout == JsonLayout::kArray) {
    for (const std::string& name : DistinctNames(schema)) {
      keys_.push_back((keys_.empty() ? "" : ",") + JsonString(name) + ":");
    }
  }

  void Write(const arrow::RecordBatch& batch) override {
    const arrow::ArrayVector& columns = batch.columns();
    const arrow::FieldVector& fields = batch.schema()->fields();
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      if (array_) line_ += std::exchange(started_, true) ? ",\n" : "[\n";
      line_ += '{';
      for (std::size_t column = 0; column < columns.size(); ++column) {
        line_ += keys_[column];
        AppendFieldJson(line_, *fields[column], *columns[column], row, zone_);
      }
      EndLine(array_ ? "}" : "}\n");
    }
  }

  void Finish() override {
    if (array_) EndLine(started_ ? "\n]\n" : "[]\n");
  }

 private:
  bool array_;
  bool started_ = false;
  std::vector<std::string> keys_;
};

}  // namespace

std::unique_ptr<ResultWriter> MakeCsvWriter(ByteSink& sink, const arrow::Schema& schema, const Zone& zone,
                                            CsvDialect dialect) {
  return std::make_unique<CsvWriter>(sink, schema, zone, dialect);
}

std::unique_ptr<ResultWriter> MakeJsonWriter(ByteSink& sink, const arrow::Schema& schema, const Zone& zone,
                                             JsonLayout layout) {
  return std::make_unique<JsonWriter>(sink, schema, zone, layout);
}

std::vector<std::string> DistinctNames(const arrow::Schema& schema) {
  std::vector<std::string> names = schema.field_names();
  std::set<std::string> taken(names.begin(), names.end());
  std::set<std::string> seen;
  for (std::string& name : names) {
    if (seen.insert(name).second) continue;
    int number = 2;
    while (!taken.insert(Format("{}_{}", name, number)).second) ++number;
    name = Format("{}_{}", name, number);
  }
  return names;
}

}  // namespace upriver
