#pragma once

#include "sql/relations.h"

namespace upriver {

/// The rows of `table_changes`, `table_changes_by_path` or `table_diff`.
Stream CallTableFunction(const SqlSession& session, Relations& relations, const TableReference& call,
                         const Scope& scope);

}  // namespace upriver
