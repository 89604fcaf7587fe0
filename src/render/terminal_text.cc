#include "render/terminal_text.h"

#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.h"

namespace upriver {
namespace {

struct Character {
  std::int32_t code = -1;  ///< Negative for a byte that is not UTF-8.
  std::size_t bytes = 1;
};

Character First(std::string_view text) {
  Character first;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                      static_cast<utf8proc_ssize_t>(text.size()), &first.code);
  if (bytes > 0) first.bytes = bytes;
  return first;
}

bool IsPlainAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

bool MovesText(std::int32_t code) {
  return (code >= 0x80 && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::string Neutralise(std::string_view text, LineBreaks line_breaks) {
  if (IsPlainAscii(text)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    const auto [code, bytes] = First(text);
    if (code == '\n') {
      out += line_breaks == LineBreaks::kKeep ? "\n" : "\\n";
    } else if (code == '\t') {
      out += line_breaks == LineBreaks::kKeep ? "\t" : "\\t";
    } else if (code == '\r') {
      if (line_breaks == LineBreaks::kEscape || !text.starts_with("\r\n")) out += "\\r";
    } else if (code < ' ' || code == 0x7f) {
      out += Format("\\x{:02x}", static_cast<int>(static_cast<unsigned char>(text[0])));
    } else if (MovesText(code)) {
      out += Format("\\u{:04x}", code);
    } else {
      out += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return out;
}

int DisplayWidth(std::string_view text) {
  if (IsPlainAscii(text)) return static_cast<int>(text.size());
  int width = 0;
  while (!text.empty()) {
    const auto [code, bytes] = First(text);
    width += utf8proc_charwidth(code);
    text.remove_prefix(bytes);
  }
  return width;
}

std::string CutToWidth(std::string_view text, int width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  std::size_t end = 0;
  while (end < text.size()) {
    const auto [code, bytes] = First(text.substr(end));
    width -= utf8proc_charwidth(code);
    if (width < 1) break;
    end += bytes;
  }
  return std::string(text.substr(0, end)) + "…";
}

Screen Screen::Of(int descriptor) {
  if (isatty(descriptor) == 0) return {};
  winsize size{};
  ioctl(descriptor, TIOCGWINSZ, &size);
  return {.width = size.ws_col > 0 ? size.ws_col : 80,
          .colour = Variable("NO_COLOR").empty() && Variable("TERM") != "dumb"};
}

std::string Screen::Paint(std::string_view text, Style style) const {
  constexpr std::array kCodes = {0, 1, 2, 31, 32, 33, 36};
  if (!colour || style == Style::kPlain || text.empty()) return std::string(text);
  return Format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(style)), text);
}

}  // namespace upriver
