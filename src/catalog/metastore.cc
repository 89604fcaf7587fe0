#include "catalog/metastore.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "catalog/remote.h"

namespace upriver {
namespace {

constexpr const char* kSparkProvider = "spark.sql.sources.provider";

std::string ValueInAnyCase(const Properties& properties, std::string_view key) {
  const auto found =
      std::ranges::find_if(properties, [&](const auto& p) { return EqualsIgnoreCase(p.first, key); });
  return found != properties.end() ? found->second : "";
}

/// The mark of Delta's Hive connector, else that of Spark, else that of Athena or Iceberg, else that of a
/// Glue crawler, else the files' own format.
std::string FormatOf(const MetastoreTable& table) {
  if (table.Parameter("storage_handler") == "io.delta.hive.DeltaStorageHandler") return "delta";
  for (const char* key : {kSparkProvider, "table_type", "classification"}) {
    if (const std::string format = table.Parameter(key); !format.empty()) return Lower(format);
  }
  return table.input_format.empty() ? "not stated" : Format("Hive's own ({})", table.input_format);
}

/// The Delta table whose manifests the entry reads, if it is of that kind.
std::optional<std::string> TableBehindManifests(const MetastoreTable& table) {
  if (!table.input_format.ends_with(".SymlinkTextInputFormat") || table.location.empty()) return std::nullopt;
  const std::string folder = NormalizeLocation(table.location);
  if (!folder.ends_with("/_symlink_format_manifest")) return std::nullopt;
  return std::string(ParentOf(folder));
}

/// A metastore keeps Hadoop paths, which are not escaped.
std::string HadoopPath(const std::string& location) {
  return IsRemote(location) ? location : "file:" + location;
}

std::vector<std::string> InOrder(std::vector<std::string> names) {
  std::ranges::sort(names);
  return names;
}

}  // namespace

std::string MetastoreTable::Parameter(std::string_view key) const { return ValueInAnyCase(parameters, key); }

bool MetastoreTable::is_marked_external() const { return Lower(Parameter("EXTERNAL")) == "true"; }

std::vector<std::string> Metastore::Databases(const std::string& catalog) {
  RequireOurs(catalog);
  return InOrder(ListDatabases());
}

std::vector<std::string> Metastore::Tables(const DatabaseName& database) {
  RequireOurs(database.catalog);
  return InOrder(ListTables(database.database));
}

std::optional<CatalogEntry> Metastore::Find(const TableName& name) {
  RequireOurs(name.parent.catalog);
  MetastoreTable table;
  try {
    table = GetTable(name);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    return std::nullopt;
  }
  if (table.type.ends_with("_VIEW")) throw IsAView(name);
  if (const auto location = TableBehindManifests(table)) {
    context_->Warn(
        Format("other engines read {} through symlink manifests, which follow a change only if the table has "
               "delta.compatibility.symlinkFormatManifest.enabled",
               name.Text()));
    return CatalogEntry{*location};
  }
  if (FormatOf(table) != "delta") throw IsNotDelta(name, FormatOf(table));
  // For an external table, Spark leaves only a placeholder in the entry's own location.
  std::string path = ValueInAnyCase(table.serde_parameters, "path");
  if (path.empty()) path = table.location;
  if (path.empty() || path.ends_with("-__PLACEHOLDER__")) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("{} does not say where {} is", Description(), name.Text()),
                "give the table's location instead, or set the entry's SerDe property path to it");
  }
  const std::string location = NormalizeLocation(path);
  const bool is_managed = table.type == MetastoreTable::kManaged && !table.location.empty() &&
                          NormalizeLocation(table.location) == location;
  return CatalogEntry{location, is_managed};
}

CatalogEntry Metastore::Place(const TableName& name, const std::optional<std::string>& location) {
  RequireValidName(name.table);
  const std::string folder = FolderOf(name.parent);
  if (location) return {*location};
  if (folder.empty()) {
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("cannot create {}: the database {} has no location", name.Text(), name.parent.database),
        "use CREATE TABLE ... LOCATION, or give the database a location");
  }
  return {JoinLocation(NormalizeLocation(folder), name.table), true};
}

/// The entry that Spark itself makes, which Athena reads too.
void Metastore::Register(const TableName& name, const CatalogEntry& entry,
                         const TableDefinition* definition) {
  MetastoreTable table{
      .type = entry.is_managed ? MetastoreTable::kManaged : MetastoreTable::kExternal,
      .parameters = {{kSparkProvider, "delta"},
                     {"spark.sql.sources.schema", SchemaJson(Type::Struct({}))},
                     {"spark.sql.partitionProvider", "catalog"}},
      .location = HadoopPath(entry.location),
      .input_format = "org.apache.hadoop.mapred.SequenceFileInputFormat",
      .output_format = "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
      .serde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
      .serde_parameters = {{"path", HadoopPath(entry.location)}, {"serialization.format", "1"}}};
  if (!entry.is_managed) table.parameters["EXTERNAL"] = "TRUE";
  if (definition != nullptr && definition->metadata().description)
    table.parameters["comment"] = *definition->metadata().description;
  PutTable(name, table);
}

/// The metastore may refuse, and then the files must still be there.
void Metastore::Drop(const TableName& name, const std::function<void()>& delete_files) {
  Unregister(name);
  delete_files();
}

/// Dropping an external table needs no access to the database's folder, so nothing is recorded of it.
std::optional<DroppedPlace> Metastore::PlaceForDropped(const DatabaseName& database) {
  try {
    const std::string folder = FolderOf(database);
    if (folder.empty()) return std::nullopt;
    return DroppedPlace{JoinLocation(NormalizeLocation(folder), kDroppedFolder)};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    throw Error(error.code(), error.what(),
                "if it was dropped, CREATE DATABASE in the location that it had finds its dropped tables");
  }
}

/// Glue itself takes more, but Spark cannot use such a name in it.
void Metastore::RequireValidName(const std::string& name) const {
  if (!name.empty() &&
      std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }))
    return;
  throw Error(ErrorCode::kInvalidArgument,
              Format("'{}' cannot name a table or a database in {}", name, Description()),
              "use ASCII letters, digits and underscores");
}

/// Renaming sends the whole entry back, and would lose the fields that we do not know.
void Metastore::RequireRenamable(const TableName& /*from*/, const TableName& /*to*/) {
  throw CannotRename(*this);
}

void Metastore::CreateDatabase(const DatabaseName& name, const std::optional<std::string>& location) {
  RequireOurs(name.catalog);
  RequireValidName(name.database);
  PutDatabase(name.database, location ? std::optional(HadoopPath(*location)) : std::nullopt);
}

bool Metastore::AnswersTo(const std::string& catalog) const {
  return catalog == default_catalog() || catalog == "hive_metastore";
}

void Metastore::RequireOurs(const std::string& catalog) const {
  if (AnswersTo(catalog)) return;
  throw Error(ErrorCode::kNotFound, Format("there is no catalog {} in {}", catalog, Description()),
              "write database.table");
}

std::string Metastore::FolderOf(const DatabaseName& database) {
  RequireOurs(database.catalog);
  return GetFolder(database.database);
}

}  // namespace upriver
