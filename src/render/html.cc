#include "render/html.h"

#include <utf8proc.h>

namespace upriver {
namespace {

bool IsUnseen(std::int32_t c) {
  const bool is_control = (c < 0x20 && c != '\n' && c != '\t') || (c >= 0x7F && c < 0xA0);
  return is_control || (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

Html Html::Text(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    std::int32_t c = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &c);
    if (size < 0) {
      out += Format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (IsUnseen(c)) {
      out += Format("\\u{:04x}", c);
    } else if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
      out += Format("&#{};", c);
    } else {
      out += text.substr(0, size);
    }
    text.remove_prefix(size < 0 ? 1 : size);
  }
  return Html(std::move(out));
}

std::string Grouped(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > (number < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

}  // namespace upriver
