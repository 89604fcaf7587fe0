#include "sql/notebook.h"

#include "base/text.h"
#include "dialect/lexer.h"
#include "upriver/error.h"

namespace upriver {
namespace {

constexpr std::string_view kMagicPrefix = "-- MAGIC";
constexpr std::string_view kNotebookHeader = "Databricks notebook source";

/// The word after the % that the text starts with, in lower case. Empty if it starts otherwise.
std::string LanguageOf(std::string_view text) {
  text = Trim(text);
  return text.starts_with('%') ? Lower(text.substr(1, text.find_first_of(" \t") - 1)) : "";
}

/// Brings out the SQL of one cell, a line at a time.
class CellReader {
 public:
  void Read(std::string& line, std::size_t number) {
    const bool is_magic = line.starts_with(kMagicPrefix);
    const std::size_t prefix = is_magic ? kMagicPrefix.size() : 0;
    const std::string_view text = Trim(std::string_view(line).substr(prefix));
    if (!has_begun_ && !text.empty() && !text.starts_with("--") && !text.ends_with(kNotebookHeader)) {
      has_begun_ = true;
      const std::string language = LanguageOf(text);
      is_sql_ = language == "sql";
      if (is_sql_) line.erase(line.find('%'), language.size() + 1);
      if (is_magic && !is_sql_ && !language.empty() && !language.starts_with("md")) {
        throw Error(
            ErrorCode::kUnsupported,
            Format("the notebook has a %{} cell at line {}, and upriver runs only SQL", language, number),
            "nothing was run; remove that cell, or write it in SQL");
      }
    }
    if (is_magic && is_sql_) line.erase(0, prefix + (line.substr(prefix).starts_with(' ') ? 1 : 0));
  }

 private:
  bool has_begun_ = false;
  bool is_sql_ = false;
};

}  // namespace

std::string NotebookSql(std::string_view script) {
  const char line_end = script.find('\n') == std::string_view::npos ? '\r' : '\n';
  const std::string_view first_line = Trim(script.substr(0, script.find(line_end)));
  const bool has_header = first_line.ends_with(kNotebookHeader);
  if (has_header && first_line.find("--") == std::string_view::npos) {
    throw Error(ErrorCode::kUnsupported, "this is a notebook in another language than SQL",
                "make SQL its default language and export it again, or copy out its SQL cells");
  }
  if (!has_header && LanguageOf(first_line).empty() && script.find("-- COMMAND -") == std::string_view::npos)
    return std::string(script);
  std::vector<std::string> lines = Split(script, line_end);
  CellReader cell;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (IsCellBreak(lines[i])) cell = {};
    cell.Read(lines[i], i + 1);
  }
  return Join(lines, {&line_end, 1});
}

}  // namespace upriver
