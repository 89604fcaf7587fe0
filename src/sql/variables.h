#pragma once

#include <string>
#include <string_view>

#include "sql/settings.h"

namespace upriver {

/// The statement with each `${name}` replaced by what SET gave that name. As in Spark, this works on the bare
/// text, inside quotes too, and `${env:NAME}` reads the environment. Spark puts nothing in place of a name
/// that is not set, which can make a DELETE hit every row, so that is refused unless it stands in a comment.
std::string SubstituteVariables(std::string_view statement, const SqlSettings& settings);

}  // namespace upriver
