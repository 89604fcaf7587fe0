#pragma once

#include "sql/sql_session.h"

namespace upriver {

/// The rows of `table_changes`, `table_changes_by_path` or `table_diff`.
Stream CallTableFunction(const SqlSession& session, const Queries& queries, const TableReference& call,
                         const Scope& scope);

}  // namespace upriver
