#pragma once

#include <functional>

#include "compare/row_diff.h"
#include "server/call.h"

namespace upriver::server {

using ForEachChange = std::function<void(const std::function<void(const RowChange&)>&)>;

/// Puts the changes on the lake's shelf, for the page to read a part at a time, and gives `{id, summary}`.
PageJson KeepDiff(const Call& call, const RowCodec& codec, const ForEachChange& for_each_change);

}  // namespace upriver::server
