#include "dialect/cursor.h"

#include <algorithm>

#include "base/text.h"

namespace upriver {
namespace {

using Kind = Token::Kind;

constexpr std::size_t kExcerptBytes = 60;

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

/// The start of `text`, up to a line's end, in whole characters.
std::string_view Head(std::string_view text) {
  std::size_t end = std::min({text.find_first_of("\r\n"), text.size(), kExcerptBytes});
  while (end < text.size() && !StartsCharacter(text[end])) ++end;
  return text.substr(0, end);
}

/// The end of `text`, back to a line's start, in whole characters.
std::string_view Tail(std::string_view text) {
  std::size_t begin = std::max(text.rfind('\n') + 1, text.size() - std::min(text.size(), kExcerptBytes));
  while (begin < text.size() && !StartsCharacter(text[begin])) ++begin;
  return text.substr(begin);
}

}  // namespace

Cursor::Cursor(std::string_view source) : source_(source), tokens_(Tokenize(source)) {
  const auto unclosed = std::ranges::find(tokens_, Kind::kUnclosed, &Token::kind);
  if (unclosed != tokens_.end()) Fail(*unclosed, "syntax error: this quote or comment is never closed");
}

const Token& Cursor::Peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& Cursor::Take() { return AtEnd() ? Peek() : tokens_[position_++]; }

std::size_t Cursor::Match(std::string_view words) const {
  for (std::size_t count = 0;; ++count) {
    const auto space = words.find(' ');
    if (!Peek(count).Is(words.substr(0, space))) return 0;
    if (space == std::string_view::npos) return count + 1;
    words.remove_prefix(space + 1);
  }
}

bool Cursor::Accept(std::string_view words) {
  const std::size_t count = Match(words);
  position_ += count;
  return count > 0;
}

void Cursor::Expect(std::string_view words) {
  for (const std::string& word : Split(words, ' ')) {
    if (!Accept(word)) Expected(word.size() == 1 ? Format("'{}'", word) : word);
  }
}

void Cursor::ExpectEnd() {
  while (At(";")) Take();
  if (!AtEnd()) Expected("the end of the statement");
}

std::string Cursor::TakeName() {
  if (!Peek().is_name() || Peek().text.empty()) Expected("a name");
  return Take().text;
}

std::vector<std::string> Cursor::TakeDottedName() {
  std::vector<std::string> parts{TakeName()};
  while (Accept(".")) parts.push_back(TakeName());
  return parts;
}

std::vector<std::string> Cursor::TakeNameList() {
  Expect("(");
  std::vector<std::string> names{TakeName()};
  while (Accept(",")) names.push_back(TakeName());
  Expect(")");
  return names;
}

std::vector<std::string> Cursor::TakeTableName() {
  if (Peek().kind == Kind::kString) return {"delta", Take().text};
  if (!Peek().is_name()) Expected("a table, such as orders or delta.`/data/orders`");
  return TakeDottedName();
}

std::string Cursor::TakeString() {
  if (Peek().kind != Kind::kString) Expected("a string in quotes");
  std::string text;
  while (Peek().kind == Kind::kString) text += Take().text;
  return text;
}

std::int64_t Cursor::TakeInteger() {
  const std::string sign = Accept("-") ? "-" : "";
  const auto value = Peek().kind == Kind::kNumber ? ParseInt(sign + Peek().text) : std::nullopt;
  if (!value) Expected("a whole number");
  Take();
  return *value;
}

std::string_view Cursor::TextSince(std::size_t position) const {
  if (position >= position_) return {};
  return source_.substr(tokens_[position].begin, tokens_[position_ - 1].end - tokens_[position].begin);
}

void Cursor::Expected(std::string_view what) const {
  const Token& token = Peek();
  const auto found = AtEnd() ? "the end" : Head(source_.substr(token.begin, token.end - token.begin));
  Fail(token, Format("syntax error: expected {}, found {}", what, found));
}

void Cursor::Fail(const Token& token, std::string_view message, std::string hint, ErrorCode code) const {
  const std::string_view before = source_.substr(0, token.begin);
  const std::string lead = Format("  line {}: {}", std::ranges::count(before, '\n') + 1, Tail(before));
  std::string line = lead + std::string(Head(source_.substr(token.begin)));
  std::ranges::replace(line, '\t', ' ');
  const std::string indent(std::ranges::count_if(lead, StartsCharacter), ' ');
  throw Error(code, Format("{}\n{}\n{}^", message, line, indent), std::move(hint));
}

}  // namespace upriver
