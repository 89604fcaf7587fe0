#include "base/text.h"

#include <sys/random.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "upriver/error.h"

namespace upriver {
namespace {

char LowerChar(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
char UpperChar(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - ('a' - 'A')) : c; }

/// Consumes one character. A byte that is not UTF-8 gives a negative number of its own.
std::int32_t TakeLowered(std::string_view& text) {
  std::int32_t point = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &point);
  point = length > 0 ? utf8proc_tolower(point) : -static_cast<std::uint8_t>(text[0]);
  text.remove_prefix(length > 0 ? length : 1);
  return point;
}

}  // namespace

std::string FormatArguments(std::string_view format, std::format_args arguments) {
  return std::vformat(format, arguments);
}

std::string Lower(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(), LowerChar);
  return out;
}

std::string Upper(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(), UpperChar);
  return out;
}

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    if (TakeLowered(a) != TakeLowered(b)) return false;
  }
  return a.empty() && b.empty();
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::vector<std::string> SplitNames(std::string_view list) {
  std::vector<std::string> names;
  bool is_quoted = false;
  for (const std::string& part : Split(list, ',')) {
    if (is_quoted) {
      names.back() += "," + part;
    } else {
      names.push_back(part);
    }
    is_quoted ^= std::ranges::count(part, '`') % 2 == 1;
  }
  for (std::string& name : names) {
    name = std::string(Trim(name));
    if (name.size() < 2 || !name.starts_with('`') || !name.ends_with('`')) continue;
    name = name.substr(1, name.size() - 2);
    for (std::size_t at = 0; (at = name.find("``", at)) != std::string::npos;) name.erase(at++, 1);
  }
  return names;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string out;
  for (const auto& part : parts) {
    if (&part != parts.data()) out += separator;
    out += part;
  }
  return out;
}

std::optional<std::int64_t> ParseInt(std::string_view text) {
  std::int64_t value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

std::string Plural(std::int64_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string FormatBytes(std::int64_t bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB"};
  if (bytes < 1024) return Format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return Format("{:.1f} {}", value, kUnits[unit]);
}

std::string RandomBytes(std::size_t count) {
  // Straight from the kernel, so that a forked process never repeats its parent's file names.
  std::string bytes(count, '\0');
  if (getrandom(bytes.data(), count, 0) != static_cast<ssize_t>(count)) {
    throw Error(ErrorCode::kInternal, "the system gave no random bytes");
  }
  return bytes;
}

std::string FormatUuid(std::string_view sixteen_bytes) {
  std::string out;
  for (std::size_t i = 0; i < sixteen_bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) out += '-';
    out += Format("{:02x}", static_cast<unsigned char>(sixteen_bytes[i]));
  }
  return out;
}

std::string RandomUuid() {
  std::string bytes = RandomBytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0f) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3f) | 0x80);
  return FormatUuid(bytes);
}

}  // namespace upriver
