#include "sql/error_lines.h"

#include <algorithm>

#include "base/text.h"

namespace upriver {

std::ptrdiff_t LineOf(std::string_view whole, std::string_view part) {
  return std::ranges::count(whole.substr(0, part.data() - whole.data()), '\n') + 1;
}

Error WithLineIn(std::string_view whole, std::string_view part, const Error& error) {
  // `Cursor::Fail` ends a message with the numbered line, and a caret under it.
  constexpr std::string_view kLead = "\n  line ";
  std::string message = error.what();
  const std::size_t lead = message.rfind(kLead);
  if (lead == std::string::npos || !message.ends_with('^')) return error;
  const std::size_t begin = lead + kLead.size();
  const std::size_t digits = message.find(':', begin) - begin;
  const std::string line =
      std::to_string(ParseInt(message.substr(begin, digits)).value_or(1) + LineOf(whole, part) - 1);
  message.replace(begin, digits, line);
  if (line.size() > digits) message.insert(message.size() - 1, line.size() - digits, ' ');
  return {error.code(), message, error.hint()};
}

}  // namespace upriver
