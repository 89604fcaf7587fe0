#pragma once

#include <optional>
#include <string>
#include <variant>

#include "base/context.h"
#include "upriver/types.h"

namespace upriver {

inline constexpr const char* kRefSpellings =
    "name a version (42, v42, latest, latest~2), a time (2026-08-01, 2026-08-01 10:00:00, 2 hours ago) or a "
    "tag";

struct BeforeLatest {
  std::int64_t steps = 0;
};
struct TagName {
  std::string name;
};
using ParsedRef = std::variant<Version, BeforeLatest, Time, TagName>;

/// Text that is none of the other spellings is a tag's name, unless it starts like a date and is not one.
ParsedRef ParseRef(const Ref& ref, const Context& context);

/// Splits `@v12` or `@yyyyMMddHHmmssSSS` off a table's path or name, if it ends in one.
std::optional<Ref> TakeRefSuffix(std::string& table, const Zone& zone);

}  // namespace upriver
