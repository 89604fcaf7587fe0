#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/lexer.h"
#include "upriver/error.h"

namespace upriver {

/// A place in the tokens of one statement, whose text must outlive it. Where a method takes `words`, they are
/// keywords or symbols with one space between them, such as "IF NOT EXISTS" or "( *", and all must match.
class Cursor {
 public:
  /// Throws if a quote or comment is never closed.
  explicit Cursor(std::string_view source);

  /// Past the end, these give the `kEnd` token.
  const Token& Peek(std::size_t ahead = 0) const;
  const Token& Take();

  bool At(std::string_view words) const { return Match(words) > 0; }
  bool Accept(std::string_view words);
  void Expect(std::string_view words);
  bool AtEnd() const { return Peek().kind == Token::Kind::kEnd; }
  /// Allows semicolons before the end.
  void ExpectEnd();

  /// Any word, keywords too, or a name in backticks.
  std::string TakeName();
  /// `a.b.c`
  std::vector<std::string> TakeDottedName();
  /// `(a, b, c)`
  std::vector<std::string> TakeNameList();
  /// A dotted name, or a quoted path, which gives {"delta", path}.
  std::vector<std::string> TakeTableName();
  /// Strings that follow one another are one string.
  std::string TakeString();
  /// With an optional sign.
  std::int64_t TakeInteger();

  const std::vector<Token>& tokens() const { return tokens_; }
  std::size_t position() const { return position_; }
  void Seek(std::size_t position) { position_ = position; }
  /// The source of the tokens consumed since an earlier `position()`.
  std::string_view TextSince(std::size_t position) const;

  /// Throws "expected <what>, found ..." at the next token.
  [[noreturn]] void Expected(std::string_view what) const;
  /// Throws `message`, followed by the line that holds `token` and a caret under it.
  [[noreturn]] void Fail(const Token& token, std::string_view message, std::string hint = {},
                         ErrorCode code = ErrorCode::kSql) const;

 private:
  /// How many tokens match, or zero unless all do.
  std::size_t Match(std::string_view words) const;

  std::string_view source_;
  std::vector<Token> tokens_;
  std::size_t position_ = 0;
};

}  // namespace upriver
