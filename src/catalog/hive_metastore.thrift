// The part of the Hive metastore's interface that upriver uses. Names of calls and numbers of fields are the
// wire format, and are those of Hive 2.3 to 4. Thrift skips the fields that are left out.

namespace cpp upriver.hive

exception MetaException { 1: string message }
exception NoSuchObjectException { 1: string message }
exception AlreadyExistsException { 1: string message }
exception InvalidObjectException { 1: string message }
exception InvalidOperationException { 1: string message }

struct Database {
  1: string name
  3: optional string locationUri
  6: string ownerName
}

struct FieldSchema {
  1: string name
  2: string type
}

struct SerDeInfo {
  2: string serializationLib
  3: map<string, string> parameters
}

struct StorageDescriptor {
  1: list<FieldSchema> cols
  2: string location
  3: string inputFormat
  4: string outputFormat
  6: i32 numBuckets = -1
  7: SerDeInfo serdeInfo
}

struct Table {
  1: string tableName
  2: string dbName
  3: string owner
  7: StorageDescriptor sd
  8: list<FieldSchema> partitionKeys
  9: map<string, string> parameters
  12: string tableType
}

struct GetTableRequest {
  1: string dbName
  2: string tblName
}

struct GetTableResult { 1: required Table table }

service ThriftHiveMetastore {
  list<string> set_ugi(1: string user, 2: list<string> groups) throws (1: MetaException failed)

  list<string> get_all_databases() throws (1: MetaException failed)
  Database get_database(1: string name) throws (1: NoSuchObjectException absent, 2: MetaException failed)
  void create_database(1: Database database)
    throws (1: AlreadyExistsException taken, 2: InvalidObjectException invalid, 3: MetaException failed)
  void drop_database(1: string name, 2: bool deleteData, 3: bool cascade)
    throws (1: NoSuchObjectException absent, 2: InvalidOperationException invalid, 3: MetaException failed)

  list<string> get_all_tables(1: string database) throws (1: MetaException failed)
  GetTableResult get_table_req(1: GetTableRequest request)
    throws (1: MetaException failed, 2: NoSuchObjectException absent)
  void create_table(1: Table table)
    throws (1: AlreadyExistsException taken, 2: InvalidObjectException invalid, 3: MetaException failed,
            4: NoSuchObjectException absent)
  void drop_table(1: string database, 2: string name, 3: bool deleteData)
    throws (1: NoSuchObjectException absent, 2: MetaException failed)
}
