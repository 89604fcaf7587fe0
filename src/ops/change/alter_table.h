#pragma once

#include <string>
#include <vector>

#include "edit/edit_plan.h"
#include "engine/queries.h"
#include "protocol/column_path.h"
#include "table/table_handle.h"

// The forms of ALTER TABLE that leave the columns alone. Each plans one commit.

namespace upriver {

/// As in Spark, this property stands for the table's description.
inline const std::string kDescriptionProperty = "comment";

EditPlan PlanSetProperties(const TableHandle& table, const Properties& typed);
EditPlan PlanUnsetProperties(const TableHandle& table, const std::vector<std::string>& keys, bool if_exists);

/// Checks the rows first. `condition` is Spark SQL.
EditPlan PlanAddConstraint(const TableHandle& table, const std::string& name, const std::string& condition);
EditPlan PlanDropConstraint(const TableHandle& table, const std::string& name, bool if_exists);

/// No columns is CLUSTER BY NONE.
EditPlan PlanClusterBy(const TableHandle& table, const std::vector<ColumnPath>& columns);

}  // namespace upriver
