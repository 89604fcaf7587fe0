#pragma once

#include "ops/alter_columns.h"
#include "ops/alteration.h"

// Single edits of a schema. Each refuses what the table's files, or the rest of its definition, could not
// follow.

namespace upriver {

void AddColumn(Alteration& change, const NewColumn& column);
void DropColumn(Alteration& change, const ColumnPath& column);
void SetName(Alteration& change, const ColumnPath& column, const std::string& name);
void SetPosition(Alteration& change, const ColumnPath& column, const ColumnPosition& position);
/// `declared` has the type, and its length if it is a string that has one.
void SetType(Alteration& change, const ColumnPath& column, const Field& declared);
void SetNullable(Alteration& change, const ColumnPath& column, bool nullable);
void SyncIdentity(Alteration& change, const ColumnPath& column);

}  // namespace upriver
