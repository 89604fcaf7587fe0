#pragma once

#include "edit/statements.h"

namespace upriver {

// INSERT, UPDATE, DELETE, TRUNCATE and MERGE. Each gives Spark's columns.

Stream Insert(const Target& target, const InsertSpec& spec);
Stream Update(const Target& target, const std::vector<Assignment>& assignments,
              const std::optional<Expression>& where);
Stream Delete(const Target& target, const std::optional<Expression>& where);
Stream Truncate(const Target& target);
Stream Merge(const Target& target, const MergeSpec& spec);

}  // namespace upriver
