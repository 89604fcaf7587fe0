#include "render/page_json.h"

#include <utf8proc.h>

#include <array>
#include <cstdint>

namespace upriver {

std::string PageText(std::string_view bytes) {
  constexpr std::int32_t kFirstStrayByte = 0x10FF00;
  std::string text;
  while (!bytes.empty()) {
    const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
    std::int32_t code = 0;
    const auto size = utf8proc_iterate(start, std::ssize(bytes), &code);
    if (size > 0) {
      text += bytes.substr(0, size);
    } else {
      std::array<std::uint8_t, 4> encoded{};
      utf8proc_encode_char(kFirstStrayByte + *start, encoded.data());
      text.append(encoded.begin(), encoded.end());
    }
    bytes.remove_prefix(size > 0 ? size : 1);
  }
  return text;
}

std::string ScriptSafe(const PageJson& json) {
  std::string text;
  for (const char c : json.dump()) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace upriver
