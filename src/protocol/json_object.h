#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "base/value_text.h"

namespace upriver {

/// Writes a JSON object in the order given, with no tree in between. Absent optionals are left out.
class JsonObject {
 public:
  JsonObject& Raw(std::string_view key, std::string_view json) {
    if (text_.size() > 1) text_ += ',';
    AppendJsonString(text_, key);
    text_ += ':';
    text_ += json;
    return *this;
  }
  /// Members that are JSON already, as in `"a":1,"b":[]`.
  JsonObject& Members(std::string_view members) {
    if (!empty() && !members.empty()) text_ += ',';
    text_ += members;
    return *this;
  }
  JsonObject& Add(std::string_view key, std::string_view text) {
    AppendJsonString(Raw(key, "").text_, text);
    return *this;
  }
  JsonObject& Add(std::string_view key, Time time) { return Add(key, ToMillis(time)); }
  JsonObject& Add(std::string_view key, const JsonObject& object) { return Raw(key, object.str()); }
  template <std::integral T>
  JsonObject& Add(std::string_view key, T value) {
    if constexpr (std::same_as<T, bool>) return Raw(key, value ? "true" : "false");
    return Raw(key, std::to_string(value));
  }
  template <typename T>
  JsonObject& Add(std::string_view key, const std::optional<T>& value) {
    return value ? Add(key, *value) : *this;
  }

  bool empty() const { return text_.size() == 1; }
  std::string str() const { return text_ + '}'; }

 private:
  std::string text_ = "{";
};

}  // namespace upriver
