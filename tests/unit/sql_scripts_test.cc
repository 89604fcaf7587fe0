// Runs each script in tests/sql under each kind of table.

#include <arrow/array/array_base.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/stream.h"
#include "base/text.h"
#include "base/value_text.h"
#include "support/sandbox.h"
#include "support/script.h"

namespace upriver {
namespace {

const std::filesystem::path kScripts = UPRIVER_SQL_SCRIPTS;

/// The properties that new tables get in each setting: a name, then `key=value` words.
std::map<std::string, std::vector<std::string>> Settings() {
  std::map<std::string, std::vector<std::string>> settings;
  for (const std::string& line : Split(Trim(ReadFile(kScripts / "settings.txt")), '\n')) {
    const std::vector<std::string> words = Split(line, ' ');
    settings[words[0]] = {words.begin() + 1, words.end()};
  }
  return settings;
}

struct Case {
  std::string script;
  std::string setting;
};

void PrintTo(const Case& run, std::ostream* out) { *out << run.script << " (" << run.setting << ")"; }

std::vector<Case> Cases() {
  std::vector<Case> cases;
  for (const auto& file : std::filesystem::recursive_directory_iterator(kScripts)) {
    if (file.path().extension() != ".slt") continue;
    const std::string script = file.path().lexically_relative(kScripts);
    const bool is_plain = script.starts_with("dialect/") || ReadFile(file.path()).starts_with("# plain only");
    for (const auto& [setting, properties] : Settings()) {
      if (!is_plain || setting == "plain") cases.push_back({script, setting});
    }
  }
  std::ranges::stable_sort(cases, {}, &Case::script);
  return cases;
}

std::string CaseName(const testing::TestParamInfo<Case>& info) {
  std::string name = info.param.script.substr(0, info.param.script.rfind('.')) + "_" + info.param.setting;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

std::string Replace(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string CellText(const arrow::Array& column, std::int64_t row) {
  if (column.IsNull(row)) return "NULL";
  const std::string text = ValueText(column, row, Zone());
  return text.empty() ? "(empty)" : Replace(Replace(text, "\n", "\\n"), "\t", "\\t");
}

Rows LinesOf(const Stream& result, const std::string& folder) {
  Rows lines;
  while (const Batch batch = Next(result)) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      std::vector<std::string> cells;
      for (const ArrayPtr& column : batch->columns()) cells.push_back(CellText(*column, row));
      lines.push_back(Replace(Join(cells, "\t"), folder, "${dir}"));
    }
  }
  return lines;
}

/// What is wrong with the outcome of a record, or nothing.
std::string Fault(Sandbox& sandbox, const Record& record) {
  const bool must_fail = record.kind == Record::Kind::kError;
  Rows expected = record.expected;
  Rows found;
  try {
    found = LinesOf(sandbox.session().Sql(Replace(record.sql, "${dir}", sandbox.folder())), sandbox.folder());
  } catch (const Error& error) {
    const std::string message = Replace(error.what() + ("\n" + error.hint()), sandbox.folder(), "${dir}");
    const auto is_said = [&](const std::string& line) { return message.find(line) != std::string::npos; };
    if (must_fail && error.code() != ErrorCode::kInternal && std::ranges::all_of(expected, is_said))
      return {};
    return "failed with: " + message;
  }
  if (must_fail) return "did not fail, and gave:\n" + Join(found, "\n");
  if (record.sorts_rows) {
    std::ranges::sort(found);
    std::ranges::sort(expected);
  }
  if (record.kind == Record::Kind::kOk || found == expected) return {};
  return Format("gave:\n{}\nand not:\n{}", Join(found, "\n"), Join(expected, "\n"));
}

class SqlScript : public testing::TestWithParam<Case> {};

TEST_P(SqlScript, Passes) {
  const auto& [script, setting] = GetParam();
  Sandbox sandbox;
  const std::vector<std::string> properties = Settings().at(setting);
  for (const std::string& property : properties) {
    sandbox.session().Sql("SET spark.databricks.delta.properties.defaults." + property);
  }
  const std::string path = kScripts / script;
  for (const Record& record : ParseScript(ReadFile(path))) {
    sandbox.Advance(std::chrono::minutes(1));
    if (std::ranges::count(record.skip_if, setting) > 0) continue;
    const std::string fault = Fault(sandbox, record);
    if (fault.empty()) continue;
    ADD_FAILURE_AT(path.c_str(), record.line) << record.sql << fault;
    // The rest of the script counts on what this statement should have done.
    if (record.kind == Record::Kind::kOk) return;
  }
}

INSTANTIATE_TEST_SUITE_P(Sql, SqlScript, testing::ValuesIn(Cases()), CaseName);

}  // namespace
}  // namespace upriver
