#pragma once

#include <optional>
#include <string>

#include "edit/row_undo.h"

// What a revert and a merge tell their user.

namespace upriver {

/// One row: the rows changed, under the name `total`, then the conflicts, each kind of change, and the
/// version.
Stream UndoResult(const char* total, const UndoCounts& counts, std::optional<Version> committed);
/// The end of a sentence about the conflicts, and then a line for each of the first.
std::string ListConflicts(const UndoCounts& counts);
/// What an operation does under this choice, as in "skips conflicts".
const char* VerbOf(OnConflict choice);

}  // namespace upriver
