#pragma once

#include <optional>
#include "edit/alteration.h"
#include "protocol/column_path.h"

// Single edits of a schema. Each refuses what the table's files, or the rest of its definition, could not
// follow.

namespace upriver {

struct ColumnPosition {
  std::string after;  ///< Empty for the first place.
};

struct NewColumn {
  ColumnPath parent;  ///< The struct that gets it; empty for the table.
  Field field;
  std::optional<ColumnPosition> position;
};

void AddColumn(Alteration& change, const NewColumn& column);
void DropColumn(Alteration& change, const ColumnPath& column);
void SetName(Alteration& change, const ColumnPath& column, const std::string& name);
void SetPosition(Alteration& change, const ColumnPath& column, const ColumnPosition& position);
/// `declared` has the type, and its length if it is a string that has one.
void SetType(Alteration& change, const ColumnPath& column, const Field& declared);
void SetNullable(Alteration& change, const ColumnPath& column, bool nullable);
void SyncIdentity(Alteration& change, const ColumnPath& column);

}  // namespace upriver
