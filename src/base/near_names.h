#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace upriver {

/// `hint`, after "did you mean orders?" if some of the `known` names could be what `unknown` misspells.
std::string SuggestNames(std::string_view unknown, const std::vector<std::string>& known,
                         const std::string& hint);

}  // namespace upriver
