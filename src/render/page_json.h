#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

// Data on its way to the pages of web/.

namespace upriver {

using PageJson = nlohmann::json;

/// Any bytes as the valid UTF-8 that JSON needs. A stray byte becomes the private character U+10FF00 + byte,
/// which the pages spell out, so that two values which differ only in such bytes still look different.
std::string PageText(std::string_view bytes);

/// JSON text that cannot end the `<script>` element which holds it.
std::string ScriptSafe(const PageJson& json);

}  // namespace upriver
