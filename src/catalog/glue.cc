#include <nlohmann/json.hpp>

#include "base/fork.h"
#include "base/text.h"
#include "catalog/glue_client.h"
#include "catalog/metastore.h"
#include "catalog/remote.h"

namespace upriver {
namespace {

/// Empty for the caller's own account.
std::string GlueAccountOf(const std::string& url) {
  constexpr std::string_view kScheme = "glue://";
  constexpr std::size_t kDigits = 12;
  if (!Lower(url).starts_with(kScheme)) throw BadCatalogUrl();
  std::string account = url.substr(kScheme.size());
  if (account.ends_with('/')) account.pop_back();
  if (account.empty() ||
      (account.size() == kDigits && account.find_first_not_of("0123456789") == std::string::npos))
    return account;
  throw Error(ErrorCode::kInvalidArgument, "what follows glue:// is not the 12 digits of an AWS account",
              "write glue:// for your own account; the region comes from AWS_REGION");
}

/// Empty if it is absent or anything else.
nlohmann::json ObjectAt(const nlohmann::json& parent, const char* key) {
  const auto found = parent.find(key);
  return found != parent.end() && found->is_object() ? *found : nlohmann::json::object();
}

Properties GlueParameters(const nlohmann::json& parent) {
  Properties parameters;
  const nlohmann::json object = ObjectAt(parent, "Parameters");
  for (const auto& [key, value] : object.items()) {
    if (value.is_string()) parameters[key] = value.get<std::string>();
  }
  return parameters;
}

JsonObject GlueParametersJson(const Properties& parameters) {
  JsonObject object;
  for (const auto& [key, value] : parameters) object.Add(key, value);
  return object;
}

JsonObject GlueTableKey(const std::string& database, const std::string& table) {
  return JsonObject().Add("DatabaseName", database).Add("Name", table);
}

class GlueCatalog : public Metastore {
 public:
  GlueCatalog(const ContextPtr& context, const std::string& url)
      : Metastore(context), account_(GlueAccountOf(url)) {}

  std::string Description() const override { return client()->description(); }

  /// Else dropping such a link with CASCADE would empty the database that it leads to.
  void RequireDroppable(const TableName& name) override {
    const nlohmann::json target = ObjectAt(GetDatabase(name.parent.database), "TargetDatabase");
    if (target.empty()) return;
    throw Error(ErrorCode::kDenied,
                Format("cannot drop {}: its database is a resource link to {} of the account {}", name.Text(),
                       TextAt(target, "DatabaseName"), TextAt(target, "CatalogId")),
                "drop the table by its name in that account, or delete the link with Glue's own tools");
  }

  void Unregister(const TableName& name) override {
    client()->Call("drop " + name.Text(), "DeleteTable", GlueTableKey(name.parent.database, name.table));
  }

  void DropDatabase(const DatabaseName& name) override {
    client()->Call("drop the database " + name.database, "DeleteDatabase",
                   JsonObject().Add("Name", name.database));
  }

 protected:
  /// Athena's name for it, too.
  bool AnswersTo(const std::string& catalog) const override {
    return catalog == "awsdatacatalog" || Metastore::AnswersTo(catalog);
  }

  std::vector<std::string> ListDatabases() override {
    return List("list the databases", "GetDatabases", {}, "DatabaseList");
  }

  std::vector<std::string> ListTables(const std::string& database) override {
    return List("list the tables of " + database, "GetTables",
                JsonObject().Add("DatabaseName", database).Raw("AttributesToGet", R"(["NAME"])"),
                "TableList");
  }

  std::string GetFolder(const std::string& database) override {
    return TextAt(GetDatabase(database), "LocationUri");
  }

  MetastoreTable GetTable(const TableName& name) override {
    const auto get = [&](const GlueClient& from, const JsonObject& key) {
      return ObjectAt(from.Call("look up " + name.Text(), "GetTable", key), "Table");
    };
    nlohmann::json found = get(*client(), GlueTableKey(name.parent.database, name.table));
    const nlohmann::json link = ObjectAt(found, "TargetTable");
    if (!link.empty()) {
      const std::string account = TextAt(link, "CatalogId");
      found = get(GlueClient(context(), account.empty() ? account_ : account, TextAt(link, "Region")),
                  GlueTableKey(TextAt(link, "DatabaseName"), TextAt(link, "Name")));
    }
    const nlohmann::json storage = ObjectAt(found, "StorageDescriptor");
    MetastoreTable table{.type = TextAt(found, "TableType"),
                         .parameters = GlueParameters(found),
                         .location = TextAt(storage, "Location"),
                         .input_format = TextAt(storage, "InputFormat"),
                         .serde_parameters = GlueParameters(ObjectAt(storage, "SerdeInfo"))};
    // A resource link owns no files, whatever it leads to.
    if (table.type == MetastoreTable::kManaged && (!link.empty() || table.is_marked_external()))
      table.type = MetastoreTable::kExternal;
    return table;
  }

  /// Glue makes no folder, so an external table needs no placeholder, and Lake Formation wants the true
  /// location.
  void PutTable(const TableName& name, const MetastoreTable& table) override {
    const JsonObject column =
        JsonObject().Add("Name", MetastoreTable::kColumnName).Add("Type", MetastoreTable::kColumnType);
    JsonObject storage;
    storage.Raw("Columns", "[" + column.str() + "]")
        .Add("Location", table.location)
        .Add("InputFormat", table.input_format)
        .Add("OutputFormat", table.output_format)
        .Add("NumberOfBuckets", -1)
        .Add("SerdeInfo", JsonObject()
                              .Add("SerializationLibrary", table.serde)
                              .Add("Parameters", GlueParametersJson(table.serde_parameters)));
    JsonObject input;
    input.Add("Name", name.table)
        .Add("Owner", Context::user())
        .Add("TableType", table.type)
        .Add("Parameters", GlueParametersJson(table.parameters))
        .Raw("PartitionKeys", "[]")
        .Add("StorageDescriptor", storage);
    client()->Call("register " + name.Text(), "CreateTable",
                   JsonObject().Add("DatabaseName", name.parent.database).Add("TableInput", input));
  }

  void PutDatabase(const std::string& database, const std::optional<std::string>& folder) override {
    client()->Call(
        "create the database " + database, "CreateDatabase",
        JsonObject().Add("DatabaseInput", JsonObject().Add("Name", database).Add("LocationUri", folder)));
  }

 private:
  /// Made at first use, so that work on paths neither starts the SDK nor needs a region.
  std::shared_ptr<const GlueClient> client() const { return client_.Get(context(), account_); }

  nlohmann::json GetDatabase(const std::string& name) const {
    return ObjectAt(
        client()->Call("find the database " + name, "GetDatabase", JsonObject().Add("Name", name)),
        "Database");
  }

  std::vector<std::string> List(const std::string& action, const char* operation, const JsonObject& request,
                                const char* key) const {
    return NamesOnPages(*this, action, [&](const std::string& token) {
      JsonObject paged = request;
      if (!token.empty()) paged.Add("NextToken", token);
      nlohmann::json reply = client()->Call(action, operation, paged);
      NamePage page{.next_token = TextAt(reply, "NextToken")};
      for (const nlohmann::json& item : reply[key]) page.names.push_back(TextAt(item, "Name"));
      return page;
    });
  }

  std::string account_;
  mutable PerProcess<GlueClient> client_;
};

}  // namespace

std::unique_ptr<Catalog> MakeGlueCatalog(const ContextPtr& context, const std::string& url) {
  return std::make_unique<GlueCatalog>(context, url);
}

}  // namespace upriver
