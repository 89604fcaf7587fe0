#pragma once

#include "ops/sets/table_group.h"

// The idea. Each commit is reduced to numbers: from the log (`log_measures.h`) and, if asked, from the rows
// that it changed (`row_measures.h`). Each number is held against the same number of the earlier commits of
// its kind (`usual.h`, and for counts `counts.h`). `judge.h` keeps those series, and decides which deviations
// are news. `wording.h` says them.

namespace upriver {

/// `table`, `version`, `timestamp`, `column`, `finding`, `observed`, `usual` and `command`, oldest commit
/// first. For `on_error`, see `TableGroup::Read`.
Stream CheckCommits(const TableGroup& tables, const CheckOptions& options,
                    const TableGroup::OnError& on_error = {});

}  // namespace upriver
