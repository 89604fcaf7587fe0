#include "catalog/warehouse.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <set>

#include "base/near_names.h"
#include "base/text.h"
#include "catalog/dropped_record.h"
#include "catalog/warehouse_record.h"
#include "storage/empty_folders.h"
#include "storage/local_folders.h"
#include "table/table_handle.h"

namespace upriver {
namespace {

const std::string kCatalog = "main";
const std::string kDefaultDatabase = "default";
const std::string kRecords = "_catalog";
/// Ends the name of a record which says that a database was dropped, though its folder still holds tables.
const std::string kDroppedDatabase = ".dropped.json";

/// Names become folders, so they are held to what Spark's own catalog allows.
bool IsValidName(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return std::islower(c) != 0 || std::isdigit(c) != 0 || c == '_';
  };
  return !name.empty() && name != kRecords && name != "_delta_log" && std::ranges::all_of(name, is_allowed);
}

void RequireOurs(const std::string& catalog) {
  if (catalog == kCatalog) return;
  throw Error(ErrorCode::kNotFound, Format("there is no catalog {}", catalog),
              "the warehouse is called main or spark_catalog; --catalog connects to a metastore");
}

std::string RootOf(const Options& options) {
  if (!options.warehouse.empty()) return NormalizeLocation(options.warehouse);
  const char* folder = std::getenv("UPRIVER_WAREHOUSE");
  return NormalizeLocation(folder != nullptr && *folder != '\0' ? folder : "spark-warehouse");
}

class Warehouse : public Catalog {
 public:
  Warehouse(ContextPtr context, StorePtr store)
      : context_(std::move(context)), store_(std::move(store)), root_(RootOf(context_->options())) {}

  std::string default_catalog() const override { return kCatalog; }
  std::string Description() const override { return "the warehouse " + root_; }
  std::vector<std::string> Catalogs() override { return {kCatalog}; }

  std::vector<std::string> Databases(const std::string& catalog) override {
    RequireOurs(catalog);
    std::set<std::string> names = NamesIn(root_, ".db");
    const std::vector<ObjectInfo> records = store_->List(JoinLocation(root_, kRecords), {.names_only = true});
    for (const std::string& name : NamesAmong(records, kDroppedDatabase)) names.erase(name);
    names.merge(NamesAmong(records, ".json"));
    names.insert(kDefaultDatabase);
    return {names.begin(), names.end()};
  }

  std::vector<std::string> Tables(const DatabaseName& database) override {
    RequireDatabase(database);
    std::set<std::string> names = NamesIn(FolderOf(database), "");
    names.merge(NamesIn(RecordsOf(database), ".json"));
    std::erase_if(names, [&](const std::string& name) { return !Find({database, name}); });
    return {names.begin(), names.end()};
  }

  std::optional<CatalogEntry> Find(const TableName& name) override {
    RequireOurs(name.parent.catalog);
    if (!IsValidName(name.parent.database) || !IsValidName(name.table)) return std::nullopt;
    if (const auto record = ReadRecord(*store_, RecordOf(name))) {
      if (!record->location || (record->is_managed && !HoldsTable(*record->location))) return std::nullopt;
      return CatalogEntry{*record->location, record->is_managed};
    }
    const std::string folder = FolderOf(name);
    if (!HoldsTable(folder)) return std::nullopt;
    return CatalogEntry{folder, !LocationOf(name.parent)};
  }

  void RequireValidName(const std::string& name) const override {
    if (IsValidName(name)) return;
    throw Error(ErrorCode::kInvalidArgument, Format("'{}' cannot name a table or a database", name),
                "use ASCII letters, digits and underscores; a path is written delta.`/data/orders`");
  }

  CatalogEntry Place(const TableName& name, const std::optional<std::string>& location) override {
    RequireDatabase(name.parent);
    RequireValidName(name.table);
    return {location ? *location : FolderOf(name), !location};
  }

  void Register(const TableName& name, const CatalogEntry& entry, const TableDefinition* /*table*/) override {
    if (entry.is_managed) {
      RecordManaged(name, entry.location);
    } else {
      Claim(name, entry.location);
    }
  }

  void Unregister(const TableName& name) override {
    if (HoldsTable(FolderOf(name))) {
      store_->Put(RecordOf(name), RecordJson({}));
    } else {
      store_->Delete({RecordOf(name)});
    }
  }

  std::optional<DroppedPlace> PlaceForDropped(const DatabaseName& database) override {
    RequireOurs(database.catalog);
    RequireValidName(database.database);
    return DroppedPlace{JoinLocation(root_, kDroppedFolder), LocationOf(database)};
  }
  bool keeps_external_names() const override { return true; }

  void RequireRenamable(const TableName& from, const TableName& to) override {
    const std::string folder = Place(to, {}).location;
    const CatalogEntry entry = Find(from).value();
    if (!entry.is_managed || (!IsRemote(entry.location) && !IsRemote(folder))) return;
    throw Error(ErrorCode::kUnsupported, "cannot rename a managed table in an object store",
                "copy it with CREATE TABLE ... DEEP CLONE");
  }

  void Rename(const TableName& from, const TableName& to) override {
    RequireRenamable(from, to);
    const CatalogEntry entry = Find(from).value();
    if (entry.is_managed) {
      const std::string folder = UnmarkedFolder(*store_, FolderOf(to));
      if (!MoveFolder(entry.location, folder)) {
        throw Error(ErrorCode::kStorage,
                    Format("cannot move {} to {}, which is on another disk", entry.location, folder),
                    "copy it with CREATE TABLE ... DEEP CLONE");
      }
      RecordManaged(to, folder);
    } else {
      Claim(to, entry.location);
    }
    Unregister(from);
  }

  void CreateDatabase(const DatabaseName& name, const std::optional<std::string>& location) override {
    RequireOurs(name.catalog);
    RequireValidName(name.database);
    if (!store_->PutIfAbsent(RecordOf(name), RecordJson({location}))) {
      throw Error(ErrorCode::kAlreadyExists, Format("the database {} already exists", name.database));
    }
    store_->Delete({RecordsOf(name) + kDroppedDatabase});
  }

  void DropDatabase(const DatabaseName& name) override {
    const std::string folder = JoinLocation(root_, name.database + ".db");
    DeleteEmptyAzureFolders(*store_, folder);
    const std::vector<ObjectInfo> left = store_->List(folder, {.names_only = true});
    for (const ObjectInfo& object : left) {
      const std::string inner = JoinLocation(folder, object.name);
      if (HasDropMarker(*store_, inner)) continue;
      // Hadoop's marker of a folder, or a folder that Azure would not delete.
      if (object.is_folder && IsRemote(inner) && store_->List(inner, {.recursive = true}).empty()) continue;
      throw Error(ErrorCode::kDenied,
                  Format("cannot drop the database {}: {} holds other files", name.database, folder),
                  "move or delete them first");
    }
    if (!left.empty()) store_->Put(RecordsOf(name) + kDroppedDatabase, RecordJson({}));
    std::vector<std::string> files;
    for (const std::string& table : NamesIn(RecordsOf(name), ".json")) {
      // Without its record, a dropped table that is still in its folder would pass for a live one.
      if (!HasDropMarker(*store_, FolderOf({name, table}))) files.push_back(RecordOf({name, table}));
    }
    files.insert(files.end(), {RecordsOf(name), RecordOf(name)});
    if (left.empty()) files.push_back(folder);
    store_->Delete(files);
  }

 private:
  std::string RecordsOf(const DatabaseName& name) const {
    return JoinLocation(root_, kRecords + "/" + name.database);
  }
  std::string RecordOf(const DatabaseName& name) const { return RecordsOf(name) + ".json"; }
  std::string RecordOf(const TableName& name) const {
    return JoinLocation(RecordsOf(name.parent), name.table + ".json");
  }

  /// The folder that the database was given, if any. It may hold tables that are others'.
  std::optional<std::string> LocationOf(const DatabaseName& name) const {
    const auto record =
        name.database == kDefaultDatabase ? std::nullopt : ReadRecord(*store_, RecordOf(name));
    return record ? record->location : std::nullopt;
  }
  std::string FolderOf(const DatabaseName& name) const {
    if (name.database == kDefaultDatabase) return root_;
    return LocationOf(name).value_or(JoinLocation(root_, name.database + ".db"));
  }
  std::string FolderOf(const TableName& name) const {
    return JoinLocation(FolderOf(name.parent), name.table);
  }

  /// The valid names that, with `suffix`, are in a folder.
  std::set<std::string> NamesIn(const std::string& folder, std::string_view suffix) const {
    return NamesAmong(store_->List(folder, {.names_only = true}), suffix);
  }
  static std::set<std::string> NamesAmong(const std::vector<ObjectInfo>& objects, std::string_view suffix) {
    std::set<std::string> names;
    for (const ObjectInfo& object : objects) {
      if (!object.name.ends_with(suffix) || object.is_folder == suffix.ends_with(".json")) continue;
      std::string name = object.name.substr(0, object.name.size() - suffix.size());
      if (IsValidName(name)) names.insert(std::move(name));
    }
    return names;
  }

  bool HoldsTable(const std::string& folder) const {
    // Nearly every table has one of these two files, which spares listing a long log.
    const TableHandle table(context_, store_, folder);
    return table.log().StatCommit(0) || store_->Stat(table.log().Locate("_last_checkpoint")) ||
           table.log().Exists();
  }

  void RequireDatabase(const DatabaseName& name) {
    const std::vector<std::string> names = Databases(name.catalog);
    if (std::ranges::count(names, name.database) > 0) return;
    throw Error(ErrorCode::kNotFound, Format("there is no database {} in {}", name.database, Description()),
                SuggestNames(name.database, names,
                             "CREATE DATABASE makes one; a path needs a slash, as in ./orders.delta"));
  }

  void RecordManaged(const TableName& name, const std::string& location) {
    if (!LocationOf(name.parent) && location == FolderOf(name)) return store_->Delete({RecordOf(name)});
    store_->Put(RecordOf(name), RecordJson({location, true}));
  }

  /// Of two that give one name to different places at once, only one succeeds.
  void Claim(const TableName& name, const std::string& location) {
    const std::string json = RecordJson({location});
    if (store_->PutIfAbsent(RecordOf(name), json)) return;
    const auto record = ReadRecord(*store_, RecordOf(name));
    if (record && record->location && record->location != location) {
      throw Error(ErrorCode::kAlreadyExists, Format("the table {} already exists", name.Text()));
    }
    store_->Put(RecordOf(name), json);
  }

  ContextPtr context_;
  StorePtr store_;
  std::string root_;
};

}  // namespace

std::unique_ptr<Catalog> MakeWarehouse(const ContextPtr& context, const StorePtr& store) {
  return std::make_unique<Warehouse>(context, store);
}

}  // namespace upriver
