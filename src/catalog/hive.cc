#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "catalog/hive_connection.h"
#include "catalog/remote.h"

namespace upriver {
namespace {

using Client = hive::ThriftHiveMetastoreIf;

const std::string kCatalog = "spark_catalog";
const std::string kProvider = "spark.sql.sources.provider";
const std::string kManaged = "MANAGED_TABLE";

/// As Spark reads them: keys in any letter case.
std::string ValueOf(const Properties& properties, std::string_view key) {
  const auto found =
      std::ranges::find_if(properties, [&](const auto& p) { return EqualsIgnoreCase(p.first, key); });
  return found != properties.end() ? found->second : "";
}

/// Spark's mark, else that of Delta's Hive connector, else that of Glue or Iceberg, else the files' own
/// format.
std::string FormatOf(const hive::Table& table) {
  if (ValueOf(table.parameters, "storage_handler") == "io.delta.hive.DeltaStorageHandler") return "delta";
  for (const std::string& key : {kProvider, std::string("table_type")}) {
    if (const std::string format = ValueOf(table.parameters, key); !format.empty()) return Lower(format);
  }
  return Format("Hive's own ({})", table.sd.inputFormat);
}

/// Hive keeps Hadoop paths, which are not escaped.
std::string HadoopPath(const std::string& location) {
  return IsRemote(location) ? location : "file:" + location;
}

class HiveMetastore : public Catalog {
 public:
  HiveMetastore(const ContextPtr& context, const std::string& url) : connection_(context, url) {}

  std::string default_catalog() const override { return kCatalog; }
  std::string Description() const override { return connection_.description(); }
  std::vector<std::string> Catalogs() override { return {kCatalog}; }

  std::vector<std::string> Databases(const std::string& catalog) override {
    RequireOurs(catalog);
    std::vector<std::string> names;
    connection_.Call("list the databases", [&](Client& client) { client.get_all_databases(names); });
    std::ranges::sort(names);
    return names;
  }

  std::vector<std::string> Tables(const DatabaseName& database) override {
    // The name is taken as a pattern, and an absent database has no tables, so it is looked up first.
    FolderOf(database);
    std::vector<std::string> names;
    connection_.Call("list the tables of " + database.database,
                     [&](Client& client) { client.get_all_tables(names, database.database); });
    std::ranges::sort(names);
    return names;
  }

  std::optional<CatalogEntry> Find(const TableName& name) override {
    RequireOurs(name.parent.catalog);
    hive::GetTableRequest request;
    request.dbName = name.parent.database;
    request.tblName = name.table;
    hive::GetTableResult found;
    try {
      connection_.Call("look up " + name.Text(),
                       [&](Client& client) { client.get_table_req(found, request); });
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      return std::nullopt;
    }
    const hive::Table& table = found.table;
    if (table.tableType.ends_with("_VIEW")) throw IsAView(name);
    if (FormatOf(table) != "delta") throw IsNotDelta(name, FormatOf(table));
    // For an external table, Spark leaves only a placeholder in the entry's own location.
    const std::string path = ValueOf(table.sd.serdeInfo.parameters, "path");
    const std::string location = NormalizeLocation(path.empty() ? table.sd.location : path);
    const bool is_managed = table.tableType == kManaged &&
                            Lower(ValueOf(table.parameters, "EXTERNAL")) != "true" &&
                            !table.sd.location.empty() && NormalizeLocation(table.sd.location) == location;
    return CatalogEntry{location, is_managed};
  }

  void RequireValidName(const std::string& name) const override {
    if (!name.empty() &&
        std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }))
      return;
    throw Error(ErrorCode::kInvalidArgument,
                Format("'{}' cannot name a table or a database in a Hive metastore", name),
                "use ASCII letters, digits and underscores");
  }

  CatalogEntry Place(const TableName& name, const std::optional<std::string>& location) override {
    RequireValidName(name.table);
    const std::string folder = FolderOf(name.parent);
    if (location) return {*location};
    return {JoinLocation(NormalizeLocation(folder), name.table), true};
  }

  /// The entry that Spark itself makes: the schema stays in the log, and Hive gets a stand-in column.
  void Register(const TableName& name, const CatalogEntry& entry,
                const TableDefinition* definition) override {
    hive::Table table;
    table.dbName = name.parent.database;
    table.tableName = name.table;
    table.owner = Context::user();
    table.tableType = entry.is_managed ? kManaged : "EXTERNAL_TABLE";
    table.parameters = {{kProvider, "delta"},
                        {"spark.sql.sources.schema", SchemaJson(Type::Struct({}))},
                        {"spark.sql.partitionProvider", "catalog"}};
    if (!entry.is_managed) table.parameters["EXTERNAL"] = "TRUE";
    if (definition != nullptr && definition->metadata().description)
      table.parameters["comment"] = *definition->metadata().description;
    hive::FieldSchema& column = table.sd.cols.emplace_back();
    column.name = "col";
    column.type = "array<string>";
    // The metastore makes this folder, and may have no access to the table's own.
    table.sd.location = entry.is_managed
                            ? HadoopPath(entry.location)
                            : JoinLocation(FolderOf(name.parent), name.table + "-__PLACEHOLDER__");
    table.sd.inputFormat = "org.apache.hadoop.mapred.SequenceFileInputFormat";
    table.sd.outputFormat = "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat";
    table.sd.serdeInfo.serializationLib = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
    table.sd.serdeInfo.parameters = {{"path", HadoopPath(entry.location)}, {"serialization.format", "1"}};
    connection_.Call("register " + name.Text(), [&](Client& client) { client.create_table(table); });
  }

  void Unregister(const TableName& name) override {
    connection_.Call("drop " + name.Text(), [&](Client& client) {
      client.drop_table(name.parent.database, name.table, /*deleteData=*/false);
    });
  }

  /// The metastore may refuse, and then the files must still be there.
  void Drop(const TableName& name, const std::function<void()>& delete_files) override {
    Unregister(name);
    delete_files();
  }

  /// Dropping an external table needs no access to the database's folder, so nothing is recorded of it.
  std::optional<DroppedPlace> PlaceForDropped(const DatabaseName& database) override {
    try {
      return DroppedPlace{JoinLocation(NormalizeLocation(FolderOf(database)), kDroppedFolder)};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      throw Error(error.code(), error.what(),
                  "if it was dropped, CREATE DATABASE in the location that it had finds its dropped tables");
    }
  }

  /// Renaming sends the whole entry back, and would lose the fields that we do not declare.
  void RequireRenamable(const TableName& /*from*/, const TableName& /*to*/) override {
    throw CannotRename(*this);
  }
  void Rename(const TableName& from, const TableName& to) override { RequireRenamable(from, to); }

  void CreateDatabase(const DatabaseName& name, const std::optional<std::string>& location) override {
    RequireOurs(name.catalog);
    RequireValidName(name.database);
    hive::Database database;
    database.name = name.database;
    database.ownerName = Context::user();
    if (location) database.__set_locationUri(HadoopPath(*location));
    connection_.Call("create the database " + name.database,
                     [&](Client& client) { client.create_database(database); });
  }

  void DropDatabase(const DatabaseName& name) override {
    connection_.Call("drop the database " + name.database, [&](Client& client) {
      client.drop_database(name.database, /*deleteData=*/false, /*cascade=*/false);
    });
  }

 private:
  void RequireOurs(const std::string& catalog) const {
    if (catalog == kCatalog || catalog == "hive_metastore") return;
    throw Error(ErrorCode::kNotFound, Format("there is no catalog {} in {}", catalog, Description()),
                "write database.table");
  }

  std::string FolderOf(const DatabaseName& name) const {
    RequireOurs(name.catalog);
    hive::Database database;
    connection_.Call("find the database " + name.database,
                     [&](Client& client) { client.get_database(database, name.database); });
    return database.locationUri;
  }

  HiveConnection connection_;
};

}  // namespace

std::unique_ptr<Catalog> MakeHiveMetastore(const ContextPtr& context, const std::string& url) {
  return std::make_unique<HiveMetastore>(context, url);
}

}  // namespace upriver
