#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "catalog/catalog.h"
#include "engine/queries.h"
#include "session/dry_run.h"
#include "table/table_handle.h"

namespace upriver {

class HeldTables;

/// A name as SQL writes it: {"orders"}, {"sales_db", "sales"}, {"delta", "/data/orders"}.
using NameParts = std::vector<std::string>;

/// A table that is about to be written, and may not exist yet.
struct Destination {
  TableHandle table;
  StatePtr state;  ///< The latest version at its location, or null.
  bool is_managed = false;
  /// Set if the catalog does not know the name yet.
  std::optional<std::pair<TableName, CatalogEntry>> new_name;
};

/// Throws unless all that the folder holds could be left over from a failed attempt to create the table.
/// Other files would be deleted by its first VACUUM.
void RequireVacant(const TableHandle& table);

/// Finds the table that a name or a path means. For one thread at a time.
class TableSession {
 public:
  TableSession(ContextPtr context, StorePtr store);

  /// What the tables that it opens are bound to.
  const ContextPtr& context() const { return context_; }
  const StorePtr& store() const;
  const EnginePtr& engine() const { return engine_; }

  // A `table` is an argument: a path, a URI or a name, perhaps ending in `@v3`.
  TableHandle Open(const std::string& table) const { return Open(ParseArgument(table), database()); }
  /// Calls `write`, which may create the table, and then enters a new name in the catalog.
  Stream WriteTo(const std::string& table, const std::function<Stream(const Destination&)>& write) const;

  NameParts ParseArgument(const std::string& table) const;
  TableHandle Open(const NameParts& name, const DatabaseName& current) const;
  /// The table itself, even if the session is on a branch.
  TableHandle OpenItself(const NameParts& name, const DatabaseName& current) const;
  std::optional<CatalogEntry> Find(const TableName& name) const;
  bool HasDatabase(const DatabaseName& name) const;
  /// Throws kNotFound unless the catalog has the name.
  CatalogEntry Require(const TableName& name) const;
  TableHandle AtEntry(const TableName& name, const CatalogEntry& entry) const;
  /// Nothing for a path.
  std::optional<TableName> Qualify(const NameParts& name, const DatabaseName& current) const;
  DatabaseName QualifyDatabase(const NameParts& name) const;
  Destination Place(const NameParts& name, const std::optional<std::string>& location = {}) const;
  /// Enters the name, if it is new, of a table that now exists.
  void Register(const Destination& destination) const;

  /// The handle through which to change a table: in a dry run, a rehearsal.
  TableHandle ToChange(const TableHandle& table) const;
  /// Null unless a script is being dry-run.
  DryRun* dry_run() const { return dry_run_; }

  /// From now on it opens just these tables, and gives out neither its store nor its catalog.
  void Confine(std::shared_ptr<const HeldTables> tables);
  bool is_confined() const { return held_ != nullptr; }
  /// Throws kDenied if it is confined. `action` completes "cannot ...".
  void RequireUnconfined(std::string_view action) const;

  Catalog& catalog() const;
  const DatabaseName& database() const { return database_; }
  void Use(DatabaseName database) { database_ = std::move(database); }

 protected:
  /// The store, the engine and the catalog keep the first one.
  void set_context(ContextPtr context) { context_ = std::move(context); }
  void set_dry_run(DryRun* dry_run) { dry_run_ = dry_run; }

 private:
  TableHandle AtPath(const std::string& path) const;

  ContextPtr context_;
  StorePtr store_;
  EnginePtr engine_;
  std::unique_ptr<Catalog> catalog_;
  DatabaseName database_;
  DryRun* dry_run_ = nullptr;
  std::shared_ptr<const HeldTables> held_;
};

}  // namespace upriver
