#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "log/commit_log.h"
#include "protocol/table_definition.h"
#include "storage/store.h"

namespace upriver {

// Names reach a catalog whole and in lower case, and may hold any character.

struct DatabaseName {
  std::string catalog;
  std::string database;

  std::string Text() const { return catalog + "." + database; }
};

struct TableName {
  DatabaseName parent;
  std::string table;

  std::string Text() const { return parent.Text() + "." + table; }
};

struct CatalogEntry {
  std::string location;
  /// Whether the files belong to the name, and are deleted with it.
  bool is_managed = false;
  /// Null unless the catalog vends credentials for the table. An open table may be read, and only later
  /// written, so this store asks for read access to read and for write access when it first writes.
  StorePtr store;
  /// Null unless the catalog decides the table's commits. Then its first commit also registers it.
  ManagingCatalogPtr committer = nullptr;
};

/// The hidden folder of dropped tables. No table can have this name, and every engine skips it.
inline constexpr std::string_view kDroppedFolder = ".dropped";

/// How a catalog keeps the dropped tables of one database.
struct DroppedPlace {
  std::string folder;  ///< Holds their records, and perhaps those of other databases.
  std::optional<std::string> database_location;  ///< With which to create the database again.
};

/// Where named tables are. It never changes a table's own files, except by renaming its folder.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// The first part of a name that leaves it out, or that starts with `spark_catalog`.
  virtual std::string default_catalog() const = 0;
  /// For messages: "the warehouse /data".
  virtual std::string Description() const = 0;
  virtual std::vector<std::string> Catalogs() = 0;
  /// These two throw kNotFound if what they list is absent.
  virtual std::vector<std::string> Databases(const std::string& catalog) = 0;
  virtual std::vector<std::string> Tables(const DatabaseName& database) = 0;

  /// Nothing if there is no such table or database. Throws for a view or a table in another format.
  virtual std::optional<CatalogEntry> Find(const TableName& name) = 0;
  /// Where a table that is about to be created goes: to `location`, if it was given one. Throws if it could
  /// not then be registered, as when its database is absent.
  virtual CatalogEntry Place(const TableName& name, const std::optional<std::string>& location) = 0;
  /// Whether `Place` without a location leaves a trace in the catalog.
  virtual bool reserves_places() const { return false; }
  /// Names a table that now exists where `Place` said, or one that is undropped, which if it is damaged has
  /// no definition.
  virtual void Register(const TableName& name, const CatalogEntry& entry, const TableDefinition* table) = 0;
  /// Forgets the name.
  virtual void Unregister(const TableName& name) = 0;
  /// Forgets the name and has a managed table's files deleted or moved, in this catalog's safe order.
  virtual void Drop(const TableName& name, const std::function<void()>& delete_files) {
    delete_files();
    Unregister(name);
  }

  /// Nothing if the catalog has nowhere to keep them.
  virtual std::optional<DroppedPlace> PlaceForDropped(const DatabaseName& database) = 0;

  /// Whether the names of dropped external tables are kept there too.
  virtual bool keeps_external_names() const { return false; }

  // Each of these changes nothing, and throws what the change would throw, as far as that can be foreseen.
  virtual void RequireValidName(const std::string& /*name*/) const {}
  virtual void RequireDroppable(const TableName& /*name*/) {}
  virtual void RequireRenamable(const TableName& from, const TableName& to) = 0;

  // The caller has checked that the old name exists, that the new one is free, and that a database to be
  // dropped is empty. A catalog that cannot do one of these throws kUnsupported.
  virtual void Rename(const TableName& from, const TableName& to) = 0;
  virtual void CreateDatabase(const DatabaseName& name, const std::optional<std::string>& location) = 0;
  virtual void DropDatabase(const DatabaseName& name) = 0;
};

/// `hint`, after the names near that of a table which the catalog lacks, or near that of its database.
std::string SuggestTables(Catalog& catalog, const TableName& unknown, const std::string& hint);

/// The catalog that the options choose. It makes no request until it is used.
std::unique_ptr<Catalog> MakeCatalog(const ContextPtr& context, const StorePtr& store);

}  // namespace upriver
