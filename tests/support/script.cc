#include "support/script.h"

#include <stdexcept>
#include <utility>

#include "base/text.h"

namespace upriver {
namespace {

Record::Kind KindOf(const std::string& line, int number) {
  if (line == "statement ok") return Record::Kind::kOk;
  if (line == "statement error") return Record::Kind::kError;
  if (line == "query" || line == "query rowsort") return Record::Kind::kQuery;
  throw std::runtime_error(Format("line {} starts no record: {}", number, line));
}

}  // namespace

std::vector<Record> ParseScript(const std::string& text) {
  const std::vector<std::string> lines = Split(text + "\n", '\n');
  std::vector<Record> records;
  Record record;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string& line = lines[at];
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("skipif ")) {
      record.skip_if.push_back(Split(line, ' ')[1]);
      continue;
    }
    record.line = static_cast<int>(at) + 1;
    record.kind = KindOf(line, record.line);
    record.sorts_rows = line.ends_with("rowsort");
    while (!lines[++at].empty() && lines[at] != "----") record.sql += lines[at] + "\n";
    const bool has_divider = lines[at] == "----";
    while (!lines[at].empty() && !lines[++at].empty()) record.expected.push_back(lines[at]);
    if (has_divider == (record.kind == Record::Kind::kOk) ||
        (record.kind == Record::Kind::kError && record.expected.empty())) {
      throw std::runtime_error(
          Format("line {}: queries and errors, and only they, say what to expect", record.line));
    }
    records.push_back(std::exchange(record, {}));
  }
  return records;
}

}  // namespace upriver
