#pragma once

#include "sql/relations.h"

namespace upriver {

struct DeclaredRows {
  Stream rows;
  /// Those that come from a table have its metadata, which tells which are CHAR(n) or have a collation.
  Type columns;
};

/// The rows of `table_changes`, `table_changes_by_path`, `table_diff` or `table_history`.
DeclaredRows CallTableFunction(const SqlSession& session, Relations& relations, const TableReference& call,
                               const Scope& scope);

}  // namespace upriver
