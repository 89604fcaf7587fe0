#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "catalog/remote.h"
#include "catalog/unity_client.h"
#include "catalog/unity_credentials.h"
#include "catalog/unity_managed.h"
#include "catalog/vended_store.h"
#include "log/managing_catalog.h"
#include "protocol/json_object.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

/// The API joins the parts of a name with dots, and has no way to quote one.
std::string Escape(const std::string& part) {
  if (!part.empty() && part.find_first_of("./") == std::string::npos) return PercentEncode(part, "");
  throw Error(ErrorCode::kInvalidArgument, Format("'{}' cannot be part of a name in Unity Catalog", part),
              "a part has no dot or slash; a path is written delta.`/data/orders`");
}

std::string Escape(const DatabaseName& name) { return Escape(name.catalog) + "." + Escape(name.database); }
std::string PathOf(const DatabaseName& name) { return "/schemas/" + Escape(name); }
std::string PathOf(const TableName& name) {
  return "/tables/" + Escape(name.parent) + "." + Escape(name.table);
}
std::string UrlOf(const std::string& location) { return IsRemote(location) ? location : ToUri(location); }

std::string ColumnTypeName(const Type& type) {
  if (type.kind == Type::kVoid) return "NULL";
  if (type.kind == Type::kByte) return "BYTE";
  if (type.kind == Type::kShort) return "SHORT";
  if (type.kind == Type::kLong) return "LONG";
  const std::string name = TypeName(type);
  return Upper(name.substr(0, name.find_first_of("<( ")));
}

std::string ColumnsJson(const TableDefinition& table) {
  const std::vector<Field>& partitions = table.partition_fields();
  std::vector<std::string> columns;
  for (const Field& field : table.schema().fields) {
    JsonObject column;
    column.Add("name", field.name)
        .Add("type_text", TypeName(field.type))
        .Add("type_json", FieldJson(field))
        .Add("type_name", ColumnTypeName(field.type))
        .Add("position", columns.size())
        .Add("nullable", field.nullable)
        .Add("comment", field.Text(kCommentKey));
    if (field.type.kind == Type::kDecimal) {
      column.Add("type_precision", field.type.precision).Add("type_scale", field.type.scale);
    }
    if (table.IsPartition(field)) {
      column.Add("partition_index",
                 std::ranges::find(partitions, field.name, &Field::name) - partitions.begin());
    }
    columns.push_back(column.str());
  }
  return "[" + Join(columns, ",") + "]";
}

class UnityCatalog : public Catalog {
 public:
  UnityCatalog(const ContextPtr& context, StorePtr store, const std::string& url)
      : context_(context), store_(std::move(store)), client_(std::make_shared<UnityClient>(context, url)) {}

  std::string default_catalog() const override { return "main"; }
  std::string Description() const override { return client_->description(); }
  std::vector<std::string> Catalogs() override { return List("list the catalogs", "catalogs", ""); }

  std::vector<std::string> Databases(const std::string& catalog) override {
    return List("list the databases of " + catalog, "schemas", Format("catalog_name={}&", Escape(catalog)));
  }

  std::vector<std::string> Tables(const DatabaseName& name) override {
    return List("list the tables of " + name.Text(), "tables",
                Format("catalog_name={}&schema_name={}&", Escape(name.catalog), Escape(name.database)));
  }

  std::optional<CatalogEntry> Find(const TableName& name) override {
    Json table;
    try {
      table = client_->Send("look up " + name.Text(), "GET", PathOf(name));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      return std::nullopt;
    }
    if (TextAt(table, "table_type").ends_with("VIEW")) throw IsAView(name);
    if (const std::string format = TextAt(table, "data_source_format"); format != "DELTA") {
      throw IsNotDelta(name, format.empty() ? "not stated" : Lower(format));
    }
    if (TextAt(table, "storage_location").empty()) {
      throw Error(ErrorCode::kDenied, Format("{} does not say where {} is", Description(), name.Text()),
                  "ask its owner for the grant to read it from outside the catalog");
    }
    const std::string location = NormalizeLocation(TextAt(table, "storage_location"));
    return EntryOf(name, TextAt(table, "table_id"), location,
                   FindUnityCommitter(client_, name, table, location));
  }

  bool reserves_places() const override { return true; }

  CatalogEntry Place(const TableName& name, const std::optional<std::string>& location) override {
    Escape(name.table);
    client_->Send("find the database " + name.parent.Text(), "GET", PathOf(name.parent));
    if (!location) {
      const ReservedTable table = ReserveUnityTable(client_, name);
      return EntryOf(name, table.id, table.committer->root(), table.committer);
    }
    if (!IsRemote(*location)) return {*location};
    const LeasePtr lease = Lease("create a table at " + *location, *location, "/temporary-path-credentials",
                                 JsonObject().Add("url", *location).Add("operation", "PATH_CREATE_TABLE"));
    return {*location, false, MakeVendedStore(context_, store_, *location, lease, lease)};
  }

  void Register(const TableName& name, const CatalogEntry& entry, const TableDefinition* table) override {
    client_->Send("register " + name.Text(), "POST", "/tables",
                  JsonObject()
                      .Add("name", name.table)
                      .Add("catalog_name", name.parent.catalog)
                      .Add("schema_name", name.parent.database)
                      .Add("table_type", "EXTERNAL")
                      .Add("data_source_format", "DELTA")
                      .Add("storage_location", UrlOf(entry.location))
                      .Add("comment", table->metadata().description)
                      .Raw("columns", ColumnsJson(*table))
                      .str());
  }

  /// The server owns the files of managed tables, and gives us no folder of our own.
  std::optional<DroppedPlace> PlaceForDropped(const DatabaseName& /*database*/) override {
    return std::nullopt;
  }

  void RequireDroppable(const TableName& name) override {
    const std::string action = "drop " + name.Text();
    if (TextAt(client_->Send(action, "GET", PathOf(name)), "table_type") != "EXTERNAL") {
      throw Error(ErrorCode::kUnsupported,
                  Format("cannot {}: it is a managed table, whose files the catalog would delete", action),
                  "upriver drops only external tables; use the catalog's own tools");
    }
  }

  void Unregister(const TableName& name) override {
    RequireDroppable(name);
    client_->Send("drop " + name.Text(), "DELETE", PathOf(name));
  }

  void RequireRenamable(const TableName& /*from*/, const TableName& /*to*/) override {
    throw CannotRename(*this);
  }

  void Rename(const TableName& from, const TableName& to) override { RequireRenamable(from, to); }

  void CreateDatabase(const DatabaseName& name, const std::optional<std::string>& location) override {
    JsonObject schema;
    schema.Add("name", name.database).Add("catalog_name", name.catalog);
    if (location) schema.Add("storage_root", UrlOf(*location));
    client_->Send("create the database " + name.Text(), "POST", "/schemas", schema.str());
  }

  void DropDatabase(const DatabaseName& name) override {
    client_->Send("drop the database " + name.Text(), "DELETE", PathOf(name));
  }

 private:
  CatalogEntry EntryOf(const TableName& name, const std::string& id, const std::string& location,
                       ManagingCatalogPtr committer) const {
    const auto lease = [&](const std::string& verb, const char* operation) {
      return Lease(verb + name.Text(), location, "/temporary-table-credentials",
                   JsonObject().Add("table_id", id).Add("operation", operation));
    };
    // The files of a managed table are the catalog's to delete, never ours.
    return {
        location, false,
        MakeVendedStore(context_, store_, location, lease("read ", "READ"), lease("write to ", "READ_WRITE")),
        std::move(committer)};
  }

  std::vector<std::string> List(const std::string& action, const std::string& kind,
                                const std::string& query) const {
    return NamesOnPages(*this, action, [&](const std::string& token) {
      // Zero asks for pages of the server's own length.
      Json reply = client_->Send(action, "GET",
                                 Format("/{}?{}max_results=0{}{}", kind, query,
                                        token.empty() ? "" : "&page_token=", PercentEncode(token, "")));
      NamePage page{.next_token = TextAt(reply, "next_page_token")};
      for (const Json& item : reply[kind]) page.names.push_back(TextAt(item, "name"));
      return page;
    });
  }

  LeasePtr Lease(const std::string& action, const std::string& location, const char* path,
                 const JsonObject& request) const {
    return std::make_shared<CredentialLease>(context_, [=, client = client_] {
      return GrantOf(client->Send(action, "POST", path, request.str()), location);
    });
  }

  ContextPtr context_;
  StorePtr store_;
  std::shared_ptr<const UnityClient> client_;
};

}  // namespace

std::unique_ptr<Catalog> MakeUnityCatalog(const ContextPtr& context, const StorePtr& store,
                                          const std::string& url) {
  return std::make_unique<UnityCatalog>(context, store, url);
}

}  // namespace upriver
