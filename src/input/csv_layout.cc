#include "input/csv_layout.h"

#include <arrow/csv/parser.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/status.h"
#include "base/text.h"
#include "input/text_column.h"

namespace upriver::input {
namespace {

constexpr std::size_t kSampleRecords = 100;
constexpr std::size_t kSampleBytes = 4 << 20;
constexpr std::size_t kMostColumns = 100'000;

struct Record {
  std::vector<std::string> cells;
  std::string_view text;
  bool follows_blank = false;

  std::size_t filled() const { return cells.size() - std::ranges::count(cells, ""); }
};

/// The first records that are not blank.
std::vector<Record> Sample(std::string_view text, char delimiter) {
  arrow::csv::ParseOptions syntax = CsvSyntax(delimiter);
  syntax.ignore_empty_lines = false;
  std::vector<Record> records;
  text = text.substr(0, kSampleBytes);
  for (bool blank = false; !text.empty() && records.size() < kSampleRecords;) {
    arrow::csv::BlockParser parser(syntax, -1, -1, 1);
    std::uint32_t size = 0;
    if (!parser.ParseFinal(text, &size).ok() || parser.num_rows() == 0) break;
    Record record{.text = text.substr(0, size), .follows_blank = blank};
    Check(parser.VisitLastRow([&](const std::uint8_t* data, std::uint32_t length, bool) {
      record.cells.emplace_back(Trim({reinterpret_cast<const char*>(data), length}));
      return arrow::Status::OK();
    }));
    text.remove_prefix(size);
    blank = record.filled() == 0;
    if (!blank) records.push_back(std::move(record));
  }
  return records;
}

bool NamesColumns(const Record& record, const Type* wanted) {
  return wanted != nullptr && std::ranges::all_of(record.cells, [&](const std::string& cell) {
           return cell.empty() || wanted->Find(cell) != nullptr;
         });
}

bool HasValues(const Record& record) { return std::ranges::any_of(record.cells, LooksLikeValue); }

/// The header is the first record, unless those above a later one are plainly a title.
std::size_t FindHeader(const std::vector<Record>& records, const Type* wanted) {
  std::map<std::size_t, int> counts;
  for (const Record& record : records) ++counts[record.cells.size()];
  const std::size_t width = std::ranges::max_element(counts, {}, [](const auto& count) {
                              return std::pair(count.second, count.first);
                            })->first;
  for (std::size_t at = 0; at < records.size(); ++at) {
    const Record& record = records[at];
    if (NamesColumns(record, wanted)) return at;
    const bool tops_values = at + 1 < records.size() && HasValues(records[at + 1]);
    // Only a blank line tells the title of a single column from its name.
    if (width == 1) {
      if (at > 0 && record.follows_blank && !HasValues(record) && tops_values) return at;
      if (HasValues(record)) return 0;
      continue;
    }
    const bool is_sparse = record.filled() == 1 && (!record.cells[0].empty() || width > 2);
    if (record.cells.size() != width || is_sparse) continue;
    const bool is_plain = record.follows_blank || tops_values || records[0].cells.size() == width;
    return !HasValues(record) && is_plain ? at : 0;
  }
  return 0;
}

struct Reading {
  char delimiter;
  std::vector<Record> records;
  std::size_t header = 0;
  /// Whether it names the table's columns, whether it splits the header, and the share of rows that fit.
  std::tuple<bool, bool, double> score;
};

Reading ReadWith(char delimiter, std::string_view text, const InputOptions& options, const Type* wanted) {
  Reading reading{delimiter, Sample(text, delimiter)};
  const std::vector<Record>& records = reading.records;
  if (records.empty()) return reading;
  reading.header = options.skip ? 0 : FindHeader(records, wanted);
  const Record& header = records[reading.header];
  const auto fitting =
      std::count_if(records.begin() + static_cast<std::ptrdiff_t>(reading.header), records.end(),
                    [&](const Record& row) { return row.cells.size() == header.cells.size(); });
  reading.score = {NamesColumns(header, wanted), header.cells.size() > 1,
                   static_cast<double>(fitting) / static_cast<double>(records.size() - reading.header)};
  return reading;
}

/// Whether the header has gaps that the next record fills, and only after that do values start.
bool HasSecondRow(const Reading& reading) {
  const std::span rows = std::span(reading.records).subspan(reading.header);
  return rows.size() > 2 && rows[0].filled() < rows[1].filled() && !HasValues(rows[1]) && HasValues(rows[2]);
}

std::string_view SkipLine(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_of("\r\n")));
  return text.substr(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
}

std::string Candidates(const InputOptions& options) {
  const std::string& given = options.delimiter;
  if (given == "\\t" || given == "tab" || (given.empty() && options.format == "tsv")) return "\t";
  if (given.empty()) return ",;\t|";
  if (given.size() == 1 && given.find_first_of("\"\r\n") == std::string::npos) return given;
  throw Error(ErrorCode::kInvalidArgument, Format("--delimiter cannot be '{}'", given),
              "give one ASCII character, or 'tab'");
}

/// Arrow reads on past a stray quote, and so would join rows without a word.
void CheckQuotes(const Bytes& bytes, std::string_view rows, char delimiter) {
  const auto is_edge = [&](std::size_t at) {
    return at >= rows.size() || rows[at] == delimiter || rows[at] == '\n' || rows[at] == '\r';
  };
  for (std::size_t at = rows.find('"'); at != std::string_view::npos; at = rows.find('"', at + 1)) {
    if (at > 0 && !is_edge(at - 1)) continue;
    const char* opening = rows.data() + at;
    at = rows.find('"', at + 1);
    while (at != std::string_view::npos && rows.substr(at).starts_with("\"\"")) at = rows.find('"', at + 2);
    if (at != std::string_view::npos && is_edge(at + 1)) continue;
    Refuse(bytes.PlaceOf(opening), "a field opens with a quote and does not end with one",
           R"(close it, and write a quote within a field as "", not as \")");
  }
}

}  // namespace

arrow::csv::ParseOptions CsvSyntax(char delimiter) {
  return {.delimiter = delimiter, .newlines_in_values = true};
}

bool IsBlankLine(std::string_view line, char delimiter) {
  return line.find_first_not_of(std::string{delimiter, ' ', '\t', '\r', '\n'}) == std::string_view::npos;
}

CsvLayout FindCsvLayout(const Context& context, const Bytes& bytes, const InputOptions& options,
                        const Type* wanted) {
  std::string_view text = bytes.view();
  std::string candidates = Candidates(options);
  for (std::int64_t i = 0; i < options.skip.value_or(0) && !text.empty(); ++i) text = SkipLine(text);
  // Excel's way to name the delimiter.
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5) {
    if (options.delimiter.empty()) candidates = text.substr(4, 1);
    text = SkipLine(text);
  }
  std::vector<Reading> readings;
  for (const char delimiter : candidates) readings.push_back(ReadWith(delimiter, text, options, wanted));
  std::ranges::stable_sort(readings, std::greater(), &Reading::score);
  const Reading& best = readings[0];
  if (best.records.empty()) Refuse(bytes.name, "it has no header line", "check the file, and --skip");
  const Record& header = best.records[best.header];
  const std::string place = bytes.PlaceOf(header.text.data());
  // The sample may have cut the header short, and its other half must not pass for a row.
  const bool fills_sample =
      header.text.data() + header.text.size() == text.data() + std::min(text.size(), kSampleBytes);
  if (fills_sample && text.size() > kSampleBytes) {
    Refuse(place, Format("the header does not end within the limit of {}", FormatBytes(kSampleBytes)),
           "check that this is CSV, and check its line endings and quotes");
  }
  if (header.cells.size() > kMostColumns) {
    Refuse(place,
           Format("the header has {} columns, over the limit of {}", header.cells.size(), kMostColumns),
           "check the file's line endings, or load it as several tables");
  }
  if (readings.size() > 1 && header.cells.size() > 1 && readings[1].score == best.score) {
    Refuse(place,
           Format("its fields may be separated by '{}' or by '{}'", best.delimiter, readings[1].delimiter),
           "say which with --delimiter");
  }
  // Years may be names, but a first cell or a fraction or a date is a row that would be lost.
  const auto is_value = [](const std::string& cell) { return LooksLikeValue(cell) && !ParseInt(cell); };
  if (!options.skip && (LooksLikeValue(header.cells[0]) || std::ranges::any_of(header.cells, is_value))) {
    Refuse(place, "this looks like a row, where the column names should be",
           "add a header line; or if there is one, give --skip the number of lines above it");
  }
  if (!options.skip && HasSecondRow(best)) {
    Refuse(place, "the header may go on in the next line",
           "give --skip the number of lines above the column names");
  }
  if (best.header > 0) context.Note(Format("{}: taken as the header, and the lines above as a title", place));
  CheckQuotes(bytes, {header.text.data(), text.data() + text.size()}, best.delimiter);
  const std::vector<std::string> written = Split(header.text, best.delimiter);
  const bool is_spaced =
      written.size() > 1 &&
      std::all_of(written.begin() + 1, written.end(), [](const auto& cell) { return cell.starts_with(' '); });
  return {best.delimiter,
          header.cells,
          is_spaced,
          {header.text.data() + header.text.size(), text.data() + text.size()}};
}

}  // namespace upriver::input
