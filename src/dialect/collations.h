#pragma once

#include "dialect/functions.h"

// A table may give a string column a collation, such as one that ignores case. upriver compares bytes all the
// same, so it follows such a column through a query and warns wherever the collation would matter.

namespace upriver::dialect {

/// The key of `Field::metadata` that holds a field's collations.
inline const std::string kCollationsKey = "__COLLATIONS";

/// Whether the field, or one inside it, has a collation other than the default.
bool HasCollation(const Field& field);
/// Marks `result` as coming from a collated column if it holds strings and one of `inputs` is so marked.
void InheritCollation(Expr& result, const Exprs& inputs);
/// Whether the call compares, searches, sorts or changes the case of its arguments.
bool DependsOnCollation(const Call& call);
/// For values that are compared, sorted or grouped.
void WarnOfCollations(const Exprs& values, const TranslateOptions& options);

}  // namespace upriver::dialect
