#pragma once

#include "edit/edit_plan.h"
#include "edit/statements.h"

namespace upriver {

// The plans of INSERT, UPDATE, DELETE, TRUNCATE and MERGE.

EditPlan PlanInsert(const Target& target, const InsertSpec& spec);
EditPlan PlanUpdate(const Target& target, const std::vector<Assignment>& assignments,
                    const std::optional<Expression>& where);
EditPlan PlanDelete(const Target& target, const std::optional<Expression>& where);
EditPlan PlanTruncate(const Target& target);
EditPlan PlanMerge(const Target& target, const MergeSpec& spec);

}  // namespace upriver
