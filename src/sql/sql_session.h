#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "log/table_state.h"
#include "ops/table_handle.h"
#include "sql/bindings.h"
#include "sql/settings.h"

namespace upriver {

/// A name as SQL writes it: {"orders"}, {"sales_db", "sales"}, {"delta", "/data/orders"}.
using NameParts = std::vector<std::string>;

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

/// A table that is about to be written, and may not exist yet.
struct Destination {
  TableHandle table;
  StatePtr state;  ///< The latest version at its location, or null.
  bool is_managed = false;
  /// Set if the catalog does not know the name yet.
  std::optional<std::pair<TableName, CatalogEntry>> new_name;
};

/// The version that either the table's `@` suffix or `given` names, or else the latest. Both is an error.
Ref OneRef(const TableHandle& table, const std::optional<Ref>& given);
/// Throws if the table was named with an `@` suffix, where only the table itself makes sense.
void RequireUnpinned(const TableHandle& table);
/// Throws unless all that the folder holds could be left over from a failed attempt to create the table.
/// Other files would be deleted by its first VACUUM.
void RequireVacant(const DeltaLog& log);

/// The state behind a `Session`. For one thread at a time. The shell completes names with SHOW DATABASES and
/// SHOW TABLES.
class SqlSession {
 public:
  SqlSession(ContextPtr context, StorePtr store);

  /// With what SET has changed.
  const ContextPtr& context() const { return context_; }
  const StorePtr& store() const { return store_; }
  const EnginePtr& engine() const { return engine_; }
  /// Changes the message, the callbacks and the like for later calls. The store and catalog keep the first.
  void SetContext(ContextPtr context);

  /// Runs a script and gives the last result, or passes each to `consume` if there is one.
  Stream Run(std::string_view script, const Bindings& bindings = {},
             const std::function<void(const Stream&)>& consume = {});

  // A `table` is an argument: a path, a URI or a name, perhaps ending in `@v3`.
  TableHandle Open(const std::string& table) const { return Open(ParseArgument(table), database()); }
  /// Calls `write`, which may create the table, and then enters a new name in the catalog.
  Stream WriteTo(const std::string& table, const std::function<Stream(const Destination&)>& write) const;

  // The rest is for statements.

  NameParts ParseArgument(const std::string& table) const;
  TableHandle Open(const NameParts& name, const DatabaseName& current) const;
  /// Throws kNotFound unless the catalog has the name.
  CatalogEntry Require(const TableName& name) const;
  TableHandle AtEntry(const TableName& name, const CatalogEntry& entry) const;
  /// Nothing for a path.
  std::optional<TableName> Qualify(const NameParts& name, const DatabaseName& current) const;
  DatabaseName QualifyDatabase(const NameParts& name) const;
  Destination Place(const NameParts& name, const std::optional<std::string>& location = {}) const;
  /// Enters the name, if it is new, of a table that now exists.
  void Register(const Destination& destination) const;

  Catalog& catalog() const { return *catalog_; }
  const DatabaseName& database() const { return database_; }
  void Use(DatabaseName database) { database_ = std::move(database); }
  /// By lower-case name.
  std::map<std::string, TempView>& views() { return views_; }
  const SqlSettings& settings() const { return settings_; }
  void Configure(SqlSettings settings);

 private:
  TableHandle AtPath(const std::string& path) const;

  ContextPtr base_context_;
  ContextPtr context_;
  StorePtr store_;
  EnginePtr engine_;
  std::unique_ptr<Catalog> catalog_;
  DatabaseName database_;
  std::map<std::string, TempView> views_;
  SqlSettings settings_;
};

}  // namespace upriver
