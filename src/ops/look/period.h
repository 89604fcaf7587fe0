#pragma once

#include <optional>

#include "table/ref_spelling.h"
#include "table/table_handle.h"
#include "table/timeline.h"

namespace upriver {

/// As `ParseRef`, but "7 years" is short for "7 years ago", unless a tag has that name.
ParsedRef ParsePeriodEnd(const TableHandle& table, const Ref& ref);

/// The versions from `since` to `until`, both included, of which there may be none. Unlike a version to read,
/// an end may lie outside the table's life, so that one period serves for many tables.
VersionRange ResolvePeriod(const TableHandle& table, Timeline& timeline, const std::optional<Ref>& since,
                           const std::optional<Ref>& until);

}  // namespace upriver
