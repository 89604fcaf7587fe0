#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/queries.h"
#include "table/table_handle.h"

// INSERT, UPDATE, DELETE and MERGE, once they have been parsed.

namespace upriver {

/// An expression as the user wrote it, for history, and as translated, to run.
struct Expression {
  std::string text;
  std::string duckdb;
};

/// The table that a statement changes.
struct Target {
  TableHandle table;
  /// The latest version, which is also the one that the statement's own queries read.
  StatePtr state;
  /// Holds the relations that those queries name.
  Queries queries;
  /// What expressions call the table.
  std::string alias;
  /// Whether one of those queries reads the table's latest version.
  bool is_also_read = false;
};

struct Assignment {
  std::vector<std::string> column;  ///< Down through structs, and perhaps starting with the target's alias.
  std::optional<Expression> value;  ///< Nothing for DEFAULT.
};

struct InsertSpec {
  std::string query;  ///< In DuckDB's SQL.
  bool overwrite = false;
  /// The columns that the query's stand for, by position. Empty means all of them, less those in `partition`.
  std::vector<std::string> columns;
  bool by_name = false;
  bool merge_schema = false;
  /// The constants of PARTITION (k = v). With `overwrite`, only that partition is replaced.
  std::vector<Assignment> partition;
  /// With `overwrite`, replaces only the partitions that get rows.
  bool dynamic_partitions = false;
  /// Replaces the rows that match, and refuses new rows that do not.
  std::optional<Expression> replace_where;
};

struct MergeClause {
  enum class When { kMatched, kNotMatched, kNotMatchedBySource };
  enum class Action { kUpdate, kDelete, kInsert };

  When when = When::kMatched;
  std::optional<Expression> condition;
  Action action = Action::kUpdate;
  bool star = false;  ///< `UPDATE SET *` or `INSERT *`, in place of assignments.
  std::vector<Assignment> assignments;
};

struct MergeSpec {
  std::string source;  ///< A query in DuckDB's SQL.
  std::string source_alias;
  Expression on;
  std::vector<MergeClause> clauses;
  bool merge_schema = false;  ///< WITH SCHEMA EVOLUTION.
};

}  // namespace upriver
