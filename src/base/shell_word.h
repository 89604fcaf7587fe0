#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

#include "base/text.h"

namespace upriver {

/// The text as one word of a POSIX shell's command, quoted only if it must be.
inline std::string ShellWord(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./,:+").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return Format("'{}'", Join(Split(word, '\''), "'\\''"));
}

}  // namespace upriver
