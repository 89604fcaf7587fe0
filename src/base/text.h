#pragma once

#include <cstdint>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace upriver {

std::string FormatArguments(std::string_view format, std::format_args arguments);

/// `std::format`, compiled once instead of into every file that uses it, which halves the build time.
template <typename... Args>
std::string Format(std::format_string<const Args&...> format, const Args&... arguments) {
  return FormatArguments(format.get(), std::make_format_args(arguments...));
}

/// ASCII only, as are the keywords and property names that these serve.
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
/// Compares as Spark compares column names: letters of any script match in either case.
bool EqualsIgnoreCase(std::string_view a, std::string_view b);

std::string_view Trim(std::string_view text);
std::vector<std::string> Split(std::string_view text, char separator);
/// Names separated by commas, without the spaces around them. Backticks quote a name.
std::vector<std::string> SplitNames(std::string_view list);
std::string Join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// The whole text as a decimal integer, or nothing.
std::optional<std::int64_t> ParseInt(std::string_view text);

/// "1 file", "2 files".
std::string Plural(std::int64_t count, std::string_view noun);
/// "512 B", "1.5 MiB".
std::string FormatBytes(std::int64_t bytes);

/// A random version 4 UUID.
std::string RandomUuid();
std::string FormatUuid(std::string_view sixteen_bytes);
std::string RandomBytes(std::size_t count);

}  // namespace upriver
