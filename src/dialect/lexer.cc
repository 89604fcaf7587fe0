#include "dialect/lexer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/text.h"
#include "dialect/character_sets.h"

namespace upriver {
namespace {

using Kind = Token::Kind;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsWordCharacter(char c) {
  return IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
}

/// Consumes exactly `count` digits, or nothing.
std::optional<std::uint32_t> TakeDigits(std::string_view& text, std::size_t count, int base) {
  if (text.size() < count) return std::nullopt;
  std::uint32_t value = 0;
  if (std::from_chars(text.begin(), text.begin() + count, value, base).ptr != text.begin() + count) return {};
  text.remove_prefix(count);
  return value;
}

/// Consumes the digits of \u0041, \U00000041 or \101, from just after the backslash.
std::optional<std::uint32_t> TakeCodePoint(std::string_view& text) {
  if (text[0] == '0' || text[0] == '1') return TakeDigits(text, 3, 8);
  if (text[0] != 'u' && text[0] != 'U') return std::nullopt;
  std::string_view rest = text.substr(1);
  auto point = TakeDigits(rest, text[0] == 'u' ? 4 : 8, 16);
  if (!point) return std::nullopt;
  // A pair of UTF-16 surrogates is one character.
  if (*point >= 0xd800 && *point <= 0xdbff && rest.starts_with("\\u")) {
    std::string_view pair = rest.substr(2);
    if (const auto low = TakeDigits(pair, 4, 16); low && *low >= 0xdc00 && *low <= 0xdfff) {
      point = 0x10000 + ((*point & 0x3ff) << 10) + (*low & 0x3ff);
      rest = pair;
    }
  }
  text = rest;
  return point;
}

void AppendEscape(std::string_view& text, std::string& out) {
  if (const auto digits = TakeCodePoint(text)) {
    const bool is_character = utf8proc_codepoint_valid(static_cast<std::int32_t>(*digits));
    dialect::AppendCharacter(is_character ? static_cast<char32_t>(*digits) : U'?', out);
    return;
  }
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kMeanings("\0\b\n\r\t\x1a", 6);
  const auto at = kLetters.find(text[0]);
  if (text[0] == '%' || text[0] == '_') out += '\\';  // Kept for LIKE.
  out += at == std::string_view::npos ? text[0] : kMeanings[at];
  text.remove_prefix(1);
}

/// Consumes from an opening quote to its closing one. A doubled quote stands for itself, except in r'...'.
Token TakeQuoted(std::string_view& text, bool raw) {
  const char quote = text[0];
  Token token{quote == '`' ? Kind::kQuotedName : Kind::kString};
  text.remove_prefix(1);
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c == '\\' && !raw && quote != '`' && !text.empty()) {
      AppendEscape(text, token.text);
      continue;
    }
    if (c == quote) {
      if (raw || !text.starts_with(quote)) return token;
      text.remove_prefix(1);
    }
    token.text += c;
  }
  return {Kind::kUnclosed};
}

/// Consumes a bracketed comment, in which others may nest. False if it never closes.
bool SkipComment(std::string_view& text) {
  for (int depth = 0; !text.empty();) {
    const bool opens = text.starts_with("/*");
    const bool closes = text.starts_with("*/");
    text.remove_prefix(opens || closes ? 2 : 1);
    if (opens) ++depth;
    if (closes) --depth;
    if (depth == 0) return true;
  }
  return false;
}

std::size_t SkipWhile(std::string_view text, std::size_t at, bool (*test)(char)) {
  while (at < text.size() && test(text[at])) ++at;
  return at;
}

/// Zero if the text starts with no number, as in the name `2nd`.
std::size_t NumberLength(std::string_view text) {
  std::size_t at = SkipWhile(text, 0, IsDigit);
  if (text.substr(at).starts_with('.')) at = SkipWhile(text, at + 1, IsDigit);
  if (at == 0 || text.substr(0, at) == ".") return 0;
  if (at + 1 < text.size() && (text[at] == 'e' || text[at] == 'E')) {
    const std::size_t digits = at + (text[at + 1] == '+' || text[at + 1] == '-' ? 2 : 1);
    if (const auto end = SkipWhile(text, digits, IsDigit); end > digits) at = end;
  }
  const std::size_t end = SkipWhile(text, at, IsWordCharacter);
  constexpr std::array kSuffixes = {"", "l", "s", "y", "d", "f", "bd"};
  return std::ranges::count(kSuffixes, Lower(text.substr(at, end - at))) > 0 ? end : 0;
}

/// Shifts are left as single characters, since `>>` also closes two types.
std::size_t SymbolLength(std::string_view text) {
  for (const std::string_view symbol : {"<=>", "<=", ">=", "<>", "!=", "==", "||", "->", "=>", "::"}) {
    if (text.starts_with(symbol)) return symbol.size();
  }
  return 1;
}

Token TakeToken(std::string_view& text) {
  if (text[0] == '\'' || text[0] == '"' || text[0] == '`') return TakeQuoted(text, false);
  if (const auto start = Lower(text.substr(0, 2)); start == "r'" || start == "r\"") {
    text.remove_prefix(1);
    return TakeQuoted(text, true);
  }
  Kind kind = Kind::kNumber;
  std::size_t length = NumberLength(text);
  if (length == 0) {
    kind = IsWordCharacter(text[0]) ? Kind::kWord : Kind::kSymbol;
    length = kind == Kind::kWord ? SkipWhile(text, 0, IsWordCharacter) : SymbolLength(text);
  }
  Token token{kind, std::string(text.substr(0, length))};
  text.remove_prefix(length);
  return token;
}

/// Includes the byte order mark and the no-break space, which come with saved and pasted scripts.
std::size_t SpaceLength(std::string_view text) {
  if (text.starts_with("--")) return std::min(text.find_first_of("\r\n"), text.size());
  for (const std::string_view space : {" ", "\n", "\t", "\r", "\f", "\v", "\u00a0", "\ufeff"}) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

/// Whether only spaces come before that place in its line.
bool StartsLine(std::string_view source, std::size_t at) {
  const std::size_t last = source.substr(0, at).find_last_not_of(" \t");
  return last == std::string_view::npos || source[last] == '\n' || source[last] == '\r';
}

}  // namespace

bool IsCellBreak(std::string_view line) { return Trim(line) == "-- COMMAND ----------"; }

bool Token::Is(std::string_view word_or_symbol) const {
  if (kind == Kind::kSymbol) return text == word_or_symbol;
  return kind == Kind::kWord && text.size() == word_or_symbol.size() &&
         EqualsIgnoreCase(text, word_or_symbol);
}

std::vector<Token> Tokenize(std::string_view source) {
  std::vector<Token> tokens;
  for (std::string_view rest = source; !rest.empty();) {
    const std::size_t begin = source.size() - rest.size();
    if (const auto space = SpaceLength(rest); space > 0) {
      if (IsCellBreak(rest.substr(0, space)) && StartsLine(source, begin))
        tokens.push_back({Kind::kSymbol, ";", begin, begin + space});
      rest.remove_prefix(space);
    } else if (rest.starts_with("/*")) {
      if (!SkipComment(rest)) tokens.push_back({Kind::kUnclosed, "", begin, source.size()});
    } else {
      tokens.push_back(TakeToken(rest));
      tokens.back().begin = begin;
      tokens.back().end = source.size() - rest.size();
    }
  }
  const std::size_t end = tokens.empty() ? 0 : tokens.back().end;
  tokens.push_back({Kind::kEnd, "", end, end});
  return tokens;
}

std::vector<std::string_view> SplitStatements(std::string_view script) {
  std::vector<std::string_view> statements;
  const std::vector<Token> tokens = Tokenize(script);
  for (std::size_t first = 0, i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].Is(";") && tokens[i].kind != Kind::kEnd) continue;
    const std::size_t begin = tokens[first].begin;
    if (i > first) statements.push_back(script.substr(begin, tokens[i - 1].end - begin));
    first = i + 1;
  }
  return statements;
}

bool EndsWithSemicolon(std::string_view text) {
  const std::vector<Token> tokens = Tokenize(text);
  return tokens.size() > 1 && tokens[tokens.size() - 2].Is(";");
}

std::span<const std::string_view> Keywords() {
  static constexpr auto kKeywords = std::to_array<std::string_view>({"ADD",        "ALL",
                                                                     "ALTER",      "AND",
                                                                     "ANTI",       "ARRAY",
                                                                     "AS",         "ASC",
                                                                     "BETWEEN",    "BIGINT",
                                                                     "BINARY",     "BOOLEAN",
                                                                     "BY",         "CASE",
                                                                     "CAST",       "CHECK",
                                                                     "CLONE",      "COLUMN",
                                                                     "COLUMNS",    "COMMENT",
                                                                     "CONSTRAINT", "CREATE",
                                                                     "CROSS",      "DATABASE",
                                                                     "DATABASES",  "DATE",
                                                                     "DECIMAL",    "DEEP",
                                                                     "DELETE",     "DELTA",
                                                                     "DESC",       "DESCRIBE",
                                                                     "DETAIL",     "DISTINCT",
                                                                     "DOUBLE",     "DROP",
                                                                     "DRY",        "ELSE",
                                                                     "END",        "EXCEPT",
                                                                     "EXISTS",     "FALSE",
                                                                     "FILTER",     "FLOAT",
                                                                     "FROM",       "FULL",
                                                                     "GROUP",      "HAVING",
                                                                     "HISTORY",    "HOURS",
                                                                     "IF",         "ILIKE",
                                                                     "IN",         "INNER",
                                                                     "INSERT",     "INT",
                                                                     "INTERSECT",  "INTERVAL",
                                                                     "INTO",       "IS",
                                                                     "JOIN",       "KEY",
                                                                     "LATERAL",    "LEFT",
                                                                     "LIKE",       "LIMIT",
                                                                     "LOCATION",   "MAP",
                                                                     "MATCHED",    "MERGE",
                                                                     "NOT",        "NULL",
                                                                     "NULLS",      "OF",
                                                                     "OFFSET",     "ON",
                                                                     "OPTIMIZE",   "OR",
                                                                     "ORDER",      "OUTER",
                                                                     "OVER",       "OVERWRITE",
                                                                     "PARTITION",  "PARTITIONED",
                                                                     "QUALIFY",    "RENAME",
                                                                     "REPLACE",    "RESTORE",
                                                                     "RETAIN",     "REVERT",
                                                                     "RIGHT",      "RLIKE",
                                                                     "RUN",        "SELECT",
                                                                     "SEMI",       "SET",
                                                                     "SHALLOW",    "SHOW",
                                                                     "SOURCE",     "STRING",
                                                                     "STRUCT",     "TABLE",
                                                                     "TABLES",     "TAG",
                                                                     "TAGS",       "TBLPROPERTIES",
                                                                     "TEMPORARY",  "THEN",
                                                                     "TIMESTAMP",  "TO",
                                                                     "TRUE",       "TRUNCATE",
                                                                     "UNION",      "UNSET",
                                                                     "UPDATE",     "USE",
                                                                     "USING",      "VACUUM",
                                                                     "VALUES",     "VERSION",
                                                                     "VIEW",       "WHEN",
                                                                     "WHERE",      "WINDOW",
                                                                     "WITH",       "ZORDER"});
  return kKeywords;
}

}  // namespace upriver
