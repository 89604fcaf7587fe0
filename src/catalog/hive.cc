#include "base/text.h"
#include "catalog/hive_connection.h"
#include "catalog/metastore.h"
#include "catalog/remote.h"

namespace upriver {
namespace {

using Client = hive::ThriftHiveMetastoreIf;

class HiveMetastore : public Metastore {
 public:
  HiveMetastore(const ContextPtr& context, const std::string& url)
      : Metastore(context), connection_(context, url) {}

  std::string Description() const override { return connection_.description(); }

  void Unregister(const TableName& name) override {
    connection_.Call("drop " + name.Text(), [&](Client& client) {
      client.drop_table(name.parent.database, name.table, /*deleteData=*/false);
    });
  }

  void DropDatabase(const DatabaseName& name) override {
    connection_.Call("drop the database " + name.database, [&](Client& client) {
      client.drop_database(name.database, /*deleteData=*/false, /*cascade=*/false);
    });
  }

 protected:
  std::vector<std::string> ListDatabases() override {
    std::vector<std::string> names;
    connection_.Call("list the databases", [&](Client& client) { client.get_all_databases(names); });
    return names;
  }

  std::vector<std::string> ListTables(const std::string& database) override {
    // The name is taken as a pattern, and an absent database has no tables, so it is looked up first.
    GetFolder(database);
    std::vector<std::string> names;
    connection_.Call("list the tables of " + database,
                     [&](Client& client) { client.get_all_tables(names, database); });
    return names;
  }

  std::string GetFolder(const std::string& database) override {
    hive::Database found;
    connection_.Call("find the database " + database,
                     [&](Client& client) { client.get_database(found, database); });
    return found.locationUri;
  }

  MetastoreTable GetTable(const TableName& name) override {
    hive::GetTableRequest request;
    request.dbName = name.parent.database;
    request.tblName = name.table;
    hive::GetTableResult found;
    connection_.Call("look up " + name.Text(), [&](Client& client) { client.get_table_req(found, request); });
    const hive::StorageDescriptor& storage = found.table.sd;
    MetastoreTable table{.type = found.table.tableType,
                         .parameters = found.table.parameters,
                         .location = storage.location,
                         .input_format = storage.inputFormat,
                         .serde_parameters = storage.serdeInfo.parameters};
    if (table.type == MetastoreTable::kManaged && table.is_marked_external())
      table.type = MetastoreTable::kExternal;
    // Hive 4 stores every managed table that is not transactional as an external one with this mark.
    if (table.type == MetastoreTable::kExternal && Lower(table.Parameter("external.table.purge")) == "true")
      table.type = MetastoreTable::kManaged;
    return table;
  }

  void PutTable(const TableName& name, const MetastoreTable& entry) override {
    hive::Table table;
    table.dbName = name.parent.database;
    table.tableName = name.table;
    table.owner = Context::user();
    table.tableType = entry.type;
    table.parameters = entry.parameters;
    hive::FieldSchema& column = table.sd.cols.emplace_back();
    column.name = MetastoreTable::kColumnName;
    column.type = MetastoreTable::kColumnType;
    // The metastore makes this folder, and may have no access to an external table's own.
    table.sd.location = entry.type == MetastoreTable::kManaged
                            ? entry.location
                            : JoinLocation(GetFolder(name.parent.database), name.table + "-__PLACEHOLDER__");
    table.sd.inputFormat = entry.input_format;
    table.sd.outputFormat = entry.output_format;
    table.sd.serdeInfo.serializationLib = entry.serde;
    table.sd.serdeInfo.parameters = entry.serde_parameters;
    connection_.Call("register " + name.Text(), [&](Client& client) { client.create_table(table); });
  }

  void PutDatabase(const std::string& name, const std::optional<std::string>& folder) override {
    hive::Database database;
    database.name = name;
    database.ownerName = Context::user();
    if (folder) database.__set_locationUri(*folder);
    connection_.Call("create the database " + name,
                     [&](Client& client) { client.create_database(database); });
  }

 private:
  HiveConnection connection_;
};

}  // namespace

std::unique_ptr<Catalog> MakeHiveMetastore(const ContextPtr& context, const std::string& url) {
  return std::make_unique<HiveMetastore>(context, url);
}

}  // namespace upriver
