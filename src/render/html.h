#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/text.h"

namespace upriver {

/// Markup. Text gets into it only through `Markup`, which escapes it, so that a table's text stays text.
class Html {
 public:
  Html() = default;
  /// For constants of our own.
  static Html Trusted(std::string markup) { return Html(std::move(markup)); }
  /// Safe in an element or a quoted attribute. Control characters, those that turn the direction of text, and
  /// bytes that are not UTF-8 are spelled out.
  static Html Text(std::string_view text);

  const std::string& str() const { return markup_; }
  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }

 private:
  explicit Html(std::string markup) : markup_(std::move(markup)) {}

  std::string markup_;
};

template <typename T>
auto AsMarkup(const T& argument) {
  if constexpr (std::same_as<T, Html>) {
    return argument.str();
  } else if constexpr (std::is_arithmetic_v<T>) {
    return argument;
  } else {
    return std::string(Html::Text(argument).str());
  }
}

/// Like `Format`, but every argument that is not a number or already `Html` is escaped.
template <typename... Args>
Html Markup(std::format_string<const decltype(AsMarkup(std::declval<Args>()))&...> pattern,
            const Args&... arguments) {
  return Html::Trusted(Format(pattern, AsMarkup(arguments)...));
}

/// "1,234,567".
std::string Grouped(std::int64_t number);

}  // namespace upriver
