#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/context.h"
#include "base/stream.h"
#include "dialect/translate.h"
#include "scan/source.h"
#include "table/table_handle.h"

namespace upriver {

/// An in-memory DuckDB, which is loaded and opened by the first query. Thread-safe.
class Engine;
using EnginePtr = std::shared_ptr<Engine>;
EnginePtr MakeEngine(const ContextPtr& context);

/// The queries of one statement or operation, in DuckDB's SQL, with the relations that they read. Copies
/// share those, and so does each stream returned; they are dropped with the last. Thread-safe, and several
/// results may be open at once. Failures throw kSql, or the very `Error` that a source threw.
class Queries {
 public:
  /// The context gives the time zone, the current time and cancellation.
  Queries(EnginePtr engine, ContextPtr context);
  /// For the call that is working on this table.
  explicit Queries(const TableHandle& table) : Queries(table.engine(), table.shared_context()) {}

  const Zone& zone() const;
  /// Holds the time that `now()` gives in all of these queries, and refuses subqueries.
  TranslateOptions translate_options() const;

  // Each gives the text of a relation, to stand after FROM.
  /// A query's filters on it skip files and row groups.
  std::string Bind(SourcePtr source) const;
  /// Any Arrow stream, which is read to its end now, and spills.
  std::string Store(const Stream& rows) const;
  /// Runs the query now and keeps its rows, which spill. A void becomes an integer, unless it is in
  /// `columns`.
  std::string Materialize(const std::string& query, const Type& columns = {}) const;

  /// The result, in order, and in the Arrow forms of Delta's types where it has them.
  Stream Run(const std::string& query) const;
  /// The one value of a query that gives one integer or boolean. NULL is zero.
  std::int64_t Number(const std::string& query) const;
  /// The columns of a query, without running it.
  Type Describe(const std::string& query) const;
  /// What can be understood of a condition over the columns of `schema`, whose relation is called `alias`.
  Predicate FilterOf(const Type& schema, const std::string& condition, const std::string& alias = "t") const;

 private:
  struct Scope;
  std::shared_ptr<Scope> scope_;
};

}  // namespace upriver
