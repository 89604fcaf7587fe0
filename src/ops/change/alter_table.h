#pragma once

#include <string>
#include <vector>

#include "engine/table_handle.h"
#include "protocol/column_path.h"

// The forms of ALTER TABLE that leave the columns alone. Each makes one commit.

namespace upriver {

/// As in Spark, this property stands for the table's description.
inline const std::string kDescriptionProperty = "comment";

void SetProperties(const TableHandle& table, const Properties& typed);
void UnsetProperties(const TableHandle& table, const std::vector<std::string>& keys, bool if_exists);

/// Checks the rows first. `condition` is Spark SQL.
void AddConstraint(const TableHandle& table, const std::string& name, const std::string& condition);
void DropConstraint(const TableHandle& table, const std::string& name, bool if_exists);

/// No columns is CLUSTER BY NONE.
void ClusterBy(const TableHandle& table, const std::vector<ColumnPath>& columns);

}  // namespace upriver
