#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"

namespace upriver {

/// What Hive and Glue both hold of a table.
struct MetastoreTable {
  static constexpr const char* kExternal = "EXTERNAL_TABLE";
  static constexpr const char* kManaged = "MANAGED_TABLE";
  /// The schema stays in the log, and the metastore gets this stand-in column.
  static constexpr const char* kColumnName = "col";
  static constexpr const char* kColumnType = "array<string>";

  std::string type;
  Properties parameters;
  std::string location;
  std::string input_format;
  std::string output_format;
  std::string serde;
  Properties serde_parameters;

  /// As Spark reads them: the key may be in any letter case. Empty if it is absent.
  std::string Parameter(std::string_view key) const;
  bool is_marked_external() const;
};

/// The rules of a catalog with Hive's model, as Spark uses it for Delta tables. A subclass only carries
/// entries to and from its server.
class Metastore : public Catalog {
 public:
  explicit Metastore(ContextPtr context) : context_(std::move(context)) {}

  std::string default_catalog() const override { return "spark_catalog"; }
  std::vector<std::string> Catalogs() override { return {default_catalog()}; }
  std::vector<std::string> Databases(const std::string& catalog) override;
  std::vector<std::string> Tables(const DatabaseName& database) override;

  std::optional<CatalogEntry> Find(const TableName& name) override;
  CatalogEntry Place(const TableName& name, const std::optional<std::string>& location) override;
  void Register(const TableName& name, const CatalogEntry& entry, const TableDefinition* definition) override;
  void Drop(const TableName& name, const std::function<void()>& delete_files) override;
  std::optional<DroppedPlace> PlaceForDropped(const DatabaseName& database) override;

  void RequireValidName(const std::string& name) const override;
  void RequireRenamable(const TableName& from, const TableName& to) override;
  void Rename(const TableName& from, const TableName& to) override { RequireRenamable(from, to); }
  void CreateDatabase(const DatabaseName& name, const std::optional<std::string>& location) override;

 protected:
  const ContextPtr& context() const { return context_; }
  /// Whether the first part of a name means this catalog.
  virtual bool AnswersTo(const std::string& catalog) const;

  // Each of these throws kNotFound for an absent database or table.
  virtual std::vector<std::string> ListDatabases() = 0;
  virtual std::vector<std::string> ListTables(const std::string& database) = 0;
  /// Empty if the database has no folder.
  virtual std::string GetFolder(const std::string& database) = 0;
  /// Its type is `kManaged` only if the server's own DROP would delete the files at its location.
  virtual MetastoreTable GetTable(const TableName& name) = 0;
  virtual void PutTable(const TableName& name, const MetastoreTable& table) = 0;
  virtual void PutDatabase(const std::string& database, const std::optional<std::string>& folder) = 0;

 private:
  void RequireOurs(const std::string& catalog) const;
  std::string FolderOf(const DatabaseName& database);

  ContextPtr context_;
};

}  // namespace upriver
