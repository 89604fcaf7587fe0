#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "log/table_state.h"

namespace upriver {

struct BeforeLatest {
  std::int64_t steps = 0;
};
struct TagName {
  std::string name;
};
using ParsedRef = std::variant<Version, BeforeLatest, Time, TagName>;

/// Text that is none of the other spellings is a tag's name, unless it starts like a date and is not one.
ParsedRef ParseRef(const Ref& ref, const Context& context);

/// Which commit a time between two commits means.
enum class TimeRounding { kAtOrBefore, kAtOrAfter };

/// The one resolver. It checks the range of a time, and notes which version it chose; a number is returned as
/// it is. Rounding up, a time after the last commit gives the version that comes next.
Version ResolveVersion(const DeltaLog& log, const Ref& ref,
                       TimeRounding rounding = TimeRounding::kAtOrBefore);
StatePtr ResolveState(const DeltaLog& log, const Ref& ref);

/// Splits `@v12` or `@yyyyMMddHHmmssSSS` off a table's path or name, if it ends in one.
std::optional<Ref> TakeRefSuffix(std::string& table, const Zone& zone);

}  // namespace upriver
