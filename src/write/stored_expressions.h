#pragma once

#include <string>
#include <vector>

#include "engine/queries.h"
#include "protocol/table_definition.h"

// The Spark SQL that a table stores. It is untrusted, and becomes DuckDB's SQL only as one scalar expression
// over the table's own, unqualified, columns.

namespace upriver {

/// The column's default, or NULL, in its type.
std::string DefaultSql(const Field& field, const Queries& queries);
/// The value of a generated column.
std::string GeneratedSql(const Field& field, const TableDefinition& table, const Queries& queries);

/// A condition that each new row must meet. NULL does not meet it.
struct RowCheck {
  std::string description;  ///< Completes "a row breaks ...".
  std::string condition;    ///< In Spark SQL.
};

/// CHECK constraints, invariants, and the definitions of generated columns.
std::vector<RowCheck> RowChecksOf(const TableDefinition& table);
/// Throws kConstraint, showing a row's values, unless all rows of `relation`, which has the table's columns,
/// pass.
void RequireChecks(const std::vector<RowCheck>& checks, const TableDefinition& table, const Queries& queries,
                   const std::string& relation);

/// Throws unless every stored expression can be evaluated, so that no table is made that takes no rows.
void RequireEvaluable(const TableDefinition& table, const Queries& queries);

}  // namespace upriver
