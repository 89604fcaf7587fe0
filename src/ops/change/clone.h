#pragma once

#include "log/table_state.h"

namespace upriver {

/// Makes `target` a copy of one version, whatever `options.at` says. An existing table is an error unless
/// `replace` is set. Gives Spark's columns.
Stream Clone(const StatePtr& source, const DeltaLog& target, const CloneOptions& options,
             bool replace = false);

}  // namespace upriver
