#pragma once

#include <optional>
#include <string>

#include "engine/queries.h"

namespace upriver {

/// Runs a user's check: a query over `t`, or just an expression over it, that gives one boolean. Nothing for
/// NULL. `rows` is the relation that `t` stands for, and `subject` names it in errors, as "version 3" does.
std::optional<bool> RunCheckQuery(const Queries& queries, const std::string& check, const std::string& rows,
                                  const std::string& subject);

}  // namespace upriver
