#include "input/csv.h"

#include <arrow/array/builder_base.h>
#include <arrow/csv/parser.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_set>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "input/csv_layout.h"
#include "input/json.h"
#include "protocol/arrow_types.h"

namespace upriver::input {
namespace {

constexpr std::size_t kBlockBytes = 4 << 20;

struct CsvFile {
  Bytes bytes;
  CsvLayout layout;
};

bool StartsWithOverlongLine(std::string_view text) {
  const std::string_view start = text.substr(0, kLongestRowBytes);
  return start.size() < text.size() && start.find('\n') == std::string_view::npos &&
         start.find('\r') == std::string_view::npos;
}

/// The next few megabytes of rows, split into fields by Arrow's parser.
class Block {
 public:
  /// Takes them off `rest`.
  Block(const CsvFile& file, std::string_view& rest) : file_(file) {
    std::uint32_t size = 0;
    for (std::size_t most = kBlockBytes; size == 0; most *= 2) {
      // A line that is too long by itself is refused without being parsed.
      if (most > kLongestRowBytes || (most > kBlockBytes && StartsWithOverlongLine(rest))) {
        Refuse(file.bytes.PlaceOf(rest.data()),
               "the row is over the limit of " + FormatBytes(kLongestRowBytes),
               "check the file's line endings and quotes, or load it as Parquet");
      }
      text_ = rest.substr(0, most);
      is_last_ = text_.size() == rest.size();
      parser_ = Parse(text_, arrow::csv::kMaxParserNumRows, size);
    }
    rest.remove_prefix(size);
    blank_.assign(parser_->num_rows(), true);
    for (int column = 0; column < parser_->num_cols() && blank_rows() > 0; ++column) {
      VisitAll(column, [&](int row, std::string_view text, bool quoted) {
        if (quoted || !Trim(text).empty()) blank_[row] = false;
      });
    }
  }

  std::int64_t blank_rows() const { return std::ranges::count(blank_, true); }
  std::int64_t rows() const { return std::ssize(blank_) - blank_rows(); }

  /// Calls `visit(text, is_null, place)` for each row that is not blank.
  template <typename Visit>
  void VisitColumn(std::size_t column, const Visit& visit) const {
    int current = 0;
    const Place place = [&] { return PlaceOf(current); };
    VisitAll(static_cast<int>(column), [&](int row, std::string_view text, bool quoted) {
      current = row;
      if (file_.layout.is_spaced && column > 0 && !quoted && text.starts_with(' ')) text.remove_prefix(1);
      if (!blank_[row]) visit(text, text.empty() && !quoted, place);
    });
  }

 private:
  /// Sets `size` to the length of the rows that it took from `text`, which ends where `text_` does.
  std::unique_ptr<arrow::csv::BlockParser> Parse(std::string_view text, int most_rows,
                                                 std::uint32_t& size) const {
    const char delimiter = file_.layout.delimiter;
    arrow::csv::ParseOptions syntax = CsvSyntax(delimiter);
    syntax.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
      if (IsBlankLine(row.text, delimiter)) return arrow::csv::InvalidRowResult::Skip;
      Refuse(file_.bytes.PlaceOf(row.text.data()),
             Format("the row has {}, and the header {}", Plural(row.actual_columns, "field"),
                    row.expected_columns),
             Format("correct the row, and quote a field that holds '{}'; or if the file was misread, give "
                    "--delimiter, or --skip for the lines above the header",
                    delimiter));
    };
    auto parser = std::make_unique<arrow::csv::BlockParser>(
        syntax, static_cast<int>(file_.layout.names.size()), -1, most_rows);
    Check(is_last_ ? parser->ParseFinal(text, &size) : parser->Parse(text, &size), "read " + file_.bytes.name,
          ErrorCode::kInvalidArgument);
    return parser;
  }

  template <typename Visit>
  void VisitAll(int column, const Visit& visit) const {
    int row = 0;
    Check(parser_->VisitColumn(column, [&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
      visit(row++, std::string_view(reinterpret_cast<const char*>(data), size), quoted);
      return arrow::Status::OK();
    }));
  }

  /// The parser does not say where a row starts, so the rows since the nearest known start are parsed again.
  std::string PlaceOf(int row) const {
    const std::lock_guard lock(mutex_);
    const auto [known_row, known_start] = *std::prev(row_starts_.upper_bound(row));
    std::uint32_t between = 0;
    if (row > known_row) Parse(text_.substr(known_start), row - known_row, between);
    const std::size_t start = known_start + between;
    row_starts_[row] = start;
    return file_.bytes.PlaceOf(text_.data() +
                               std::min(text_.size(), text_.find_first_not_of(" \r\n", start)));
  }

  const CsvFile& file_;
  std::string_view text_;
  bool is_last_ = false;
  std::unique_ptr<arrow::csv::BlockParser> parser_;
  std::vector<bool> blank_;
  mutable std::mutex mutex_;
  mutable std::map<int, std::size_t> row_starts_ = {
      {0, 0}};  ///< Offsets in `text_`, of the rows asked about.
};

/// A struct, an array or a map is JSON, as upriver writes it.
bool IsJsonFor(const TextColumn& column, std::string_view text) {
  return column.field().type.is_nested() && (text.starts_with('{') || text.starts_with('['));
}

Stream ReadRows(const ContextPtr& context, const std::shared_ptr<const CsvFile>& file,
                const std::shared_ptr<TextColumn>& columns, const std::vector<TextColumn*>& by_position) {
  Type type{Type::kStruct};
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < by_position.size(); ++i) {
    // Spreadsheets save the empty columns beside a table too.
    if (file->layout.names[i].empty() && by_position[i]->is_empty()) continue;
    kept.push_back(i);
    type.fields.push_back(by_position[i]->field());
  }
  const ArrowSchemaPtr schema = ToArrowSchema(type);
  return MakeStream(schema, [=, owner = columns, rest = file->layout.rows]() mutable -> Batch {
    if (rest.empty()) return nullptr;
    const Block block(*file, rest);
    arrow::ArrayVector arrays(kept.size());
    ParallelFor(kept.size(), context->threads(), [&](std::size_t i) {
      TextColumn& column = *by_position[kept[i]];
      const auto builder = Unwrap(arrow::MakeBuilder(ToArrow(column.field().type)));
      Check(builder->Reserve(block.rows()));
      block.VisitColumn(kept[i], [&](std::string_view text, bool is_null, const Place& place) {
        if (is_null) return Check(builder->AppendNull());
        if (IsJsonFor(column, text)) return AppendJson(column, *builder, text, place);
        column.Append(*builder, text, place);
      });
      arrays[i] = Unwrap(builder->Finish());
    });
    return arrow::RecordBatch::Make(schema, block.rows(), std::move(arrays));
  });
}

}  // namespace

std::function<Stream()> SurveyCsv(const ContextPtr& context, const Bytes& bytes, const InputOptions& options,
                                  const Type* wanted, const std::shared_ptr<TextColumn>& columns) {
  const auto file = std::make_shared<const CsvFile>(bytes, FindCsvLayout(*context, bytes, options, wanted));
  std::vector<TextColumn*> by_position;
  std::unordered_set<std::size_t> taken;
  for (const std::string& name : file->layout.names) {
    const std::size_t index = columns->Member(name.empty() ? Format("_c{}", by_position.size()) : name);
    TextColumn* column = columns->parts()[index].get();
    if (!taken.insert(index).second) {
      Refuse(bytes.name, Format("the header has the column '{}' twice", name), "rename one of them");
    }
    by_position.push_back(column);
  }
  const Origin origin = file->layout.delimiter == ';' ? Origin::kSemicolonCsv : Origin::kCsv;
  ProgressMeter meter(*context, "Checking " + bytes.name, std::ssize(file->layout.rows));
  std::int64_t blank_rows = 0;
  for (std::string_view rest = file->layout.rows; !rest.empty();) {
    const std::int64_t before = std::ssize(rest);
    const Block block(*file, rest);
    ParallelFor(by_position.size(), context->threads(), [&](std::size_t i) {
      TextColumn& column = *by_position[i];
      if (column.is_text()) return;
      block.VisitColumn(i, [&](std::string_view text, bool, const Place& place) {
        if (IsJsonFor(column, text)) return ObserveJson(column, text, place);
        column.Observe(text, origin, place);
      });
    });
    blank_rows += block.blank_rows();
    meter.Advance(before - std::ssize(rest));
  }
  if (blank_rows > 0) context->Note(Format("{}: left out {}", bytes.name, Plural(blank_rows, "blank row")));
  return [=] { return ReadRows(context, file, columns, by_position); };
}

}  // namespace upriver::input
