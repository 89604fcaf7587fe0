#include <algorithm>
#include <array>

#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

struct PatternField {
  std::string_view letters;
  std::string_view directive;  ///< Of strftime and strptime.
  std::string_view regex;  ///< What Spark accepts, which is less than strptime does. Empty if it only prints.
};
constexpr auto kFields = std::to_array<PatternField>({
    {"yyyy", "%Y", R"(\d{4})"},
    {"yyy", "%Y", R"(\d{3,4})"},
    {"y", "%Y", R"(\d{1,4})"},
    {"yy", "%y", R"(\d\d)"},
    {"M", "%-m", R"(\d\d?)"},
    {"MM", "%m", R"(\d\d)"},
    {"MMM", "%b", "[A-Za-z]{3}"},
    {"MMMM", "%B", "[A-Za-z]+"},
    {"d", "%-d", R"(\d\d?)"},
    {"dd", "%d", R"(\d\d)"},
    {"D", "%-j", R"(\d{1,3})"},
    {"DDD", "%j", R"(\d{3})"},
    {"H", "%-H", R"(\d\d?)"},
    {"HH", "%H", R"(\d\d)"},
    {"h", "%-I", R"(\d\d?)"},
    {"hh", "%I", R"(\d\d)"},
    {"m", "%-M", R"(\d\d?)"},
    {"mm", "%M", R"(\d\d)"},
    {"s", "%-S", R"(\d\d?)"},
    {"ss", "%S", R"(\d\d)"},
    {"a", "%p", "[AaPp][Mm]"},
    {"E", "%a", ""},
    {"EE", "%a", ""},
    {"EEE", "%a", ""},
    {"EEEE", "%A", ""},
    {"X", "%z", R"(Z|[+-]\d\d(\d\d)?)"},
    {"XX", "%z", R"(Z|[+-]\d{4})"},
    {"XXX", "%z", R"(Z|[+-]\d\d:\d\d)"},
    {"xx", "%z", R"([+-]\d{4})"},
    {"xxx", "%z", R"([+-]\d\d:\d\d)"},
    {"Z", "%z", R"([+-]\d{4})"},
});

struct Piece {
  std::string text;
  bool is_field = false;
};

std::vector<Piece> SplitPattern(std::string_view pattern) {
  std::vector<Piece> pieces;
  bool quoted = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\'' && !pattern.substr(i).starts_with("''")) {
      quoted = !quoted;
      continue;
    }
    if (c == '\'') ++i;
    const bool field = !quoted && ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '[' || c == ']');
    if (pieces.empty() || pieces.back().is_field != field || (field && pieces.back().text[0] != c))
      pieces.push_back({"", field});
    pieces.back().text += c;
  }
  if (quoted) throw Problem("a quote in the date pattern is never closed");
  return pieces;
}

const PatternField& FindField(const std::string& letters) {
  const auto* field = std::ranges::find(kFields, letters, &PatternField::letters);
  if (field == kFields.end())
    Unsupported(Format("'{}' in a date pattern", letters), "a full pattern is yyyy-MM-dd HH:mm:ss.SSS");
  return *field;
}

/// A pattern for `Fill`, with the timestamp as $1.
std::string FormatField(const std::string& letters) {
  constexpr std::string_view kLocal = "CAST($1 AS TIMESTAMP)";
  if (letters[0] == 'S') return Format("rpad(strftime({}, '%f'), {}, '0')", kLocal, letters.size());
  if (letters == "Q" || letters == "q") return "quarter($1)";
  if (letters == "QQQ") return "'Q' || quarter($1)";
  const PatternField& field = FindField(letters);
  if (field.directive == "%Y")
    return YearText(Verbatim(std::string(kLocal)), static_cast<int>(letters.size())).sql;
  if (field.directive != "%z") return Format("strftime({}, '{}')", kLocal, field.directive);
  std::string offset = "rpad(replace(strftime($1, '%z'), ':', ''), 5, '0')";
  if (letters.size() == 3) offset = Format(R"(regexp_replace({}, '..$', ':\0'))", offset);
  if (letters == "X") offset = Format("regexp_replace({}, '00$', '')", offset);
  return letters[0] == 'X' ? Format(R"(regexp_replace({}, '^\+[0:]+$', 'Z'))", offset) : offset;
}

}  // namespace

Expr FormatWithPattern(const Expr& timestamp, std::string_view pattern) {
  return Let(timestamp, [&](const Expr& time) {
    std::string sql = Fill("CASE WHEN $1 IS NOT NULL THEN ''", {time});
    for (const Piece& piece : SplitPattern(pattern)) {
      sql +=
          " || " + (piece.is_field ? Substitute(FormatField(piece.text), {time}) : QuoteString(piece.text));
    }
    return Expr{sql + " END", {Type::kString}};
  });
}

// The pattern becomes both a format for strptime, which reads the values, and a regular expression, which
// first turns away the text that strptime would take but Spark would not.
Expr ParseWithPattern(const Expr& text, std::string_view pattern, OnFailure failure) {
  std::string format;
  std::string regex;
  for (const Piece& piece : SplitPattern(pattern)) {
    if (!piece.is_field) {
      format += Join(Split(piece.text, '%'), "%%");
      regex += Format(R"(\Q{}\E)", piece.text);
    } else if (piece.text[0] == 'S') {
      format += piece.text.size() > 6 ? "%n" : "%f";
      regex += Format(R"(\d{{1,{}}})", piece.text.size());
    } else {
      const PatternField& field = FindField(piece.text);
      if (field.regex.empty()) throw Problem(Format("'{}' can be printed but not parsed", piece.text));
      format += field.directive;
      regex += Format("({})", field.regex);
    }
  }
  const auto has = [&](std::string_view directive) { return format.find(directive) != std::string::npos; };
  std::string parsed =
      has("%Y") || has("%y") ? "try_strptime($1, $2)" : "try_strptime('1970 ' || $1, '%Y ' || $2)";
  if (has("%z")) parsed = R"(try_strptime(regexp_replace($1, 'Z$', '+00'), $2))";
  // Spark's two-digit years are all in this century.
  if (has("%y")) parsed = Format("{0} + to_years(if(year({0}) < 2000, 100, 0))", parsed);
  const Type to{has("%z") ? Type::kTimestamp : Type::kTimestampNtz};
  std::string sql =
      Format("CASE WHEN regexp_full_match($1, $3) THEN CAST({} AS {}) END", parsed, DuckDbType(to));
  if (failure == OnFailure::kRaise) {
    // Unlike coalesce, a CASE is folded for a literal, which lets a filter on the result skip files.
    sql = Format(
        "CASE WHEN {0} IS NULL AND $1 IS NOT NULL THEN error('cannot read ''' || $1 || ''' as ' || $4 || "
        "'; try_to_timestamp gives NULL for such a value') ELSE {0} END",
        sql);
  }
  return Make(to, sql,
              {text, StringLiteral(format), StringLiteral(regex), StringLiteral(std::string(pattern))});
}

}  // namespace upriver::dialect
