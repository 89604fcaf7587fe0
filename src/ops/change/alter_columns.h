#pragma once

#include <optional>
#include <string>
#include <vector>

#include "edit/column_edits.h"
#include "edit/edit_plan.h"
#include "engine/queries.h"
#include "protocol/column_path.h"
#include "table/table_handle.h"

// The forms of ALTER TABLE that change the schema. Each plans one commit and rewrites no file.

namespace upriver {

/// What is left unset stays as it is.
struct ColumnChange {
  ColumnPath column;
  std::optional<Field> type;  ///< As `TakeType` gives it.
  std::optional<bool> nullable;
  std::optional<std::string> comment;        ///< Empty removes it.
  std::optional<std::string> default_value;  ///< Spark SQL. Empty removes it.
  std::optional<ColumnPosition> position;
  bool sync_identity = false;  ///< Moves the identity's mark past every value in the table.
};

EditPlan PlanAddColumns(const TableHandle& table, const std::vector<NewColumn>& columns);
EditPlan PlanDropColumns(const TableHandle& table, const std::vector<ColumnPath>& columns, bool if_exists);
EditPlan PlanRenameColumn(const TableHandle& table, const ColumnPath& column, const std::string& name);
EditPlan PlanChangeColumns(const TableHandle& table, const std::vector<ColumnChange>& changes);
/// Adds, drops, reorders and changes columns until the schema is `schema`.
EditPlan PlanReplaceColumns(const TableHandle& table, const Type& schema);

}  // namespace upriver
