#pragma once

#include <optional>
#include <string>
#include <vector>

#include "edit/statements.h"
#include "ops/change/dml.h"
#include "sql/statement.h"

// What INSERT, UPDATE, DELETE and MERGE share.

namespace upriver {

/// The table that a statement changes, and how its expressions may refer to it.
struct NamedTarget {
  Target target;
  InputRelation input;
};

/// A table's name, and with `may_have_alias` its alias. Its latest version is held for the whole statement.
NamedTarget TakeTarget(Statement& statement, bool may_have_alias);
/// Checks that the statement ends here, and notes whether its queries read the target.
const Target& Finish(Statement& statement, NamedTarget& named);

std::optional<std::string> TakeAlias(Cursor& cursor);
Expression TakeCondition(Statement& statement, const std::vector<InputRelation>& inputs);
/// Nothing for DEFAULT.
std::optional<Expression> TakeValue(Statement& statement, const ExpressionTranslator& translator);
/// `column = value, ...`
std::vector<Assignment> TakeAssignments(Statement& statement, const std::vector<InputRelation>& inputs);

}  // namespace upriver
