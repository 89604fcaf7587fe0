#pragma once

#include <optional>
#include <string>

#include "protocol/actions.h"

namespace upriver {

/// What a change of protocol costs: the features that it adds, and the engines that it shuts out. It
/// completes "version 3 ...". Nothing if `after` needs no more than the user asked for by name, with the
/// properties `delta.feature.*` and `delta.min*Version` among those `typed`.
std::optional<std::string> DescribeProtocolRise(const Protocol& before, const Protocol& after,
                                                const Properties& typed);

}  // namespace upriver
