#pragma once

#include <optional>

#include "edit/edit_plan.h"
#include "edit/row_edit.h"
#include "edit/statements.h"

namespace upriver {

/// Plans to remove the rows that match, or all of them, for DELETE and for an overwrite of part of a table.
void PlanDeletion(EditPlan& plan, const Target& target, const std::optional<Expression>& where);

/// Gives the plan an `edit` of the rows that may match.
void PlanEditWhere(EditPlan& plan, const Target& target, const std::optional<Expression>& where);

}  // namespace upriver
