#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "engine/queries.h"
#include "session/table_session.h"
#include "sql/as_of.h"
#include "sql/bindings.h"
#include "sql/settings.h"
#include "table/table_handle.h"

namespace upriver {

/// What the names in a query mean. A temporary view keeps the scope in which it was made.
struct Scope {
  DatabaseName database;
  std::map<std::string, std::string> parameters;  ///< As constant DuckDB expressions.
  std::map<std::string, std::string> tables;      ///< Relations, by lower-case name.
  std::optional<Queries> owner;                   ///< Keeps those relations alive.
};

struct TempView {
  std::string query;
  std::vector<std::string> columns;  ///< Empty for the query's own names.
  Scope scope;
};

/// The state behind a `Session`. For one thread at a time. The shell completes names with SHOW DATABASES and
/// SHOW TABLES.
class SqlSession : public TableSession {
 public:
  SqlSession(ContextPtr context, StorePtr store);

  /// Changes the message, the callbacks and the like for later calls. The store and catalog keep the first.
  void SetContext(ContextPtr context);
  /// Without what SET has changed.
  const ContextPtr& base_context() const { return base_context_; }

  /// Runs a script and gives the last result, or passes each to `consume` if there is one. A dry run
  /// passes on nothing until it knows that no statement depends on an earlier one.
  Stream Run(std::string_view script_or_notebook, const SqlOptions& bindings = {},
             const std::function<void(const Stream&)>& consume = {});

  /// Null unless the running script reads its tables as of one reference.
  AsOf* as_of() const { return as_of_; }

  /// By lower-case name.
  std::map<std::string, TempView>& views() { return views_; }
  const SqlSettings& settings() const { return settings_; }
  void Configure(SqlSettings settings);

 private:
  class ScriptMode;

  ContextPtr base_context_;
  std::map<std::string, TempView> views_;
  SqlSettings settings_;
  AsOf* as_of_ = nullptr;
};

}  // namespace upriver
