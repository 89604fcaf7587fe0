#include "protocol/loose_json.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace upriver {
namespace {

constexpr std::size_t kUnicodeEscapeSize = 6;

enum class Surrogate { kNone, kHigh, kLow };

Surrogate SurrogateAt(std::string_view text) {
  if (!text.starts_with("\\u") || text.size() < kUnicodeEscapeSize) return Surrogate::kNone;
  unsigned unit = 0;
  std::from_chars(text.data() + 2, text.data() + kUnicodeEscapeSize, unit, 16);
  if (unit < 0xD800 || unit > 0xDFFF) return Surrogate::kNone;
  return unit < 0xDC00 ? Surrogate::kHigh : Surrogate::kLow;
}

void MoveBytes(std::string_view& rest, std::size_t count, std::string& out) {
  out += rest.substr(0, count);
  rest.remove_prefix(std::min(count, rest.size()));
}

/// `rest` starts with the opening quote.
void CopyString(std::string_view& rest, std::string& out) {
  MoveBytes(rest, 1, out);
  while (!rest.empty() && rest[0] != '"') {
    const Surrogate half = SurrogateAt(rest);
    if (half == Surrogate::kNone) {
      MoveBytes(rest, rest[0] == '\\' ? 2 : 1, out);
    } else if (half == Surrogate::kHigh && SurrogateAt(rest.substr(kUnicodeEscapeSize)) == Surrogate::kLow) {
      MoveBytes(rest, 2 * kUnicodeEscapeSize, out);
    } else {
      out += '?';
      rest.remove_prefix(kUnicodeEscapeSize);
    }
  }
  MoveBytes(rest, 1, out);
}

/// A number, or a word such as `null`.
std::string StrictWord(std::string_view word) {
  const std::string_view magnitude = word.substr(word[0] == '-' || word[0] == '+' ? 1 : 0);
  double real = 0;
  const bool overflows = std::from_chars(word.begin(), word.end(), real).ec == std::errc::result_out_of_range;
  if (overflows || magnitude == "NaN" || magnitude == "Infinity" || magnitude == "INF") {
    return Format("\"{}\"", word);
  }
  const bool is_whole =
      !magnitude.empty() && magnitude.find_first_not_of("0123456789") == std::string_view::npos;
  return std::string(word) + (is_whole && !ParseInt(word) ? ".0" : "");
}

}  // namespace

std::string ToStrictJson(std::string_view json) {
  std::string out;
  while (!json.empty()) {
    const std::string_view word = json.substr(0, json.find_first_of("\"{}[],: \t\r\n"));
    if (!word.empty()) {
      out += StrictWord(word);
      json.remove_prefix(word.size());
    } else if (json[0] == '"') {
      CopyString(json, out);
    } else {
      MoveBytes(json, 1, out);
    }
  }
  return out;
}

}  // namespace upriver
