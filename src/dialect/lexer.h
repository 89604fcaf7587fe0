#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace upriver {

struct Token {
  enum class Kind {
    kWord,        ///< A keyword or a bare name.
    kQuotedName,  ///< A name in backticks.
    kString,      ///< In single or double quotes.
    kNumber,      ///< Without a sign, and with its suffix if it has one: 12, 1.5e3, 7L.
    kSymbol,      ///< An operator, or any other character.
    kUnclosed,    ///< A quote or comment that runs to the end of the text.
    kEnd,
  };
  Kind kind = Kind::kEnd;
  /// As written, except that strings and quoted names have lost their quotes and escapes.
  std::string text;
  /// Byte offsets in the source.
  std::size_t begin = 0;
  std::size_t end = 0;

  /// Whether this is that symbol, or that bare word in any letter case.
  bool Is(std::string_view word_or_symbol) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
};

/// Drops spaces and comments, and ends with a `kEnd` token. Any text has tokens: it never throws. The line
/// that ends a cell of a notebook is a semicolon.
std::vector<Token> Tokenize(std::string_view source);

/// Whether the line is `-- COMMAND ----------`, which an exported notebook has between its cells.
bool IsCellBreak(std::string_view line);

/// The statements of a script, without their semicolons and leading comments. Empty ones are dropped.
std::vector<std::string_view> SplitStatements(std::string_view script);
/// Whether the last thing outside quotes and comments is a semicolon.
bool EndsWithSemicolon(std::string_view text);

/// The keywords of statements and queries, in capitals, for completion.
std::span<const std::string_view> Keywords();

}  // namespace upriver
