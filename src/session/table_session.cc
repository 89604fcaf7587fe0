#include "session/table_session.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/dropped_record.h"
#include "dialect/lexer.h"
#include "protocol/column_path.h"
#include "retention/guards.h"
#include "session/held_tables.h"
#include "session/on_branch.h"
#include "storage/places.h"
#include "table/archive_manifest.h"
#include "table/reference.h"

namespace upriver {
namespace {

bool IsPath(const NameParts& name) { return name.size() == 2 && Lower(name[0]) == "delta"; }

/// The parts of `a.b` or ``a.`b c` ``, or nothing if the text is anything else.
std::optional<NameParts> ParseDotted(const std::string& text) {
  const std::vector<Token> tokens = Tokenize(text);
  NameParts parts;
  std::size_t end = 0;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.begin != end || !(i % 2 == 0 ? token.is_name() : token.Is("."))) return std::nullopt;
    if (i % 2 == 0) parts.push_back(token.text);
    end = token.end;
  }
  const bool is_whole = end == text.size() && tokens.size() % 2 == 0 && parts.size() <= 3;
  return is_whole ? std::optional(parts) : std::nullopt;
}

/// A vacuum of the new table would delete an archive's files.
void RequireClearOfArchives(const TableHandle& table) {
  constexpr std::string_view kAction = "create a table at";
  RequireNoArchiveAt(table, kAction);
  RequireOutsideArchives(table.store(), table.root(), kAction);
  if (!table.store().Stat(ArchiveSetLocation(table.root()))) return;
  throw Error(ErrorCode::kDenied, Format("cannot {} {}: it holds a set of archives", kAction, table.root()),
              "choose another folder");
}

}  // namespace

void RequireVacant(const TableHandle& table) {
  for (const ObjectInfo& object : table.store().List(table.root(), {.names_only = true})) {
    const std::string& name = object.name;
    const bool is_hidden = (name.starts_with('.') || name.starts_with('_')) && name != "_SUCCESS";
    const bool is_data_folder = object.is_folder && (name.size() == 2 || name.find('=') != std::string::npos);
    if (is_hidden || is_data_folder || (name.starts_with("part-") && name.ends_with(".parquet"))) continue;
    throw Error(ErrorCode::kAlreadyExists,
                Format("cannot create a table in {}: it holds other files, such as {}", table.root(), name),
                "choose an empty folder, since VACUUM deletes all that a table does not use");
  }
}

TableSession::TableSession(ContextPtr context, StorePtr store)
    : context_(std::move(context)),
      store_(std::move(store)),
      engine_(MakeEngine(context_)),
      catalog_(MakeCatalog(context_, store_)),
      database_{catalog_->default_catalog(), "default"} {}

void TableSession::Confine(std::shared_ptr<const HeldTables> tables) {
  held_ = std::move(tables);
  engine_ = held_->engine();
}

void TableSession::RequireUnconfined(std::string_view action) const {
  if (held_) throw held_->Refusal(action);
}

const StorePtr& TableSession::store() const {
  RequireUnconfined("look at other files");
  return store_;
}

Catalog& TableSession::catalog() const {
  RequireUnconfined("ask the catalog");
  return *catalog_;
}

NameParts TableSession::ParseArgument(const std::string& table) const {
  std::string stem = table;
  TakeRefSuffix(stem, context_->zone());
  std::optional<NameParts> name = ParseDotted(stem);
  if (!name) return {"delta", table};
  const bool is_quoted = stem.find('`') != std::string::npos;
  if (IsPath(*name) && !is_quoted) return {"delta", table};
  if (held_) {
    name->back() += table.substr(stem.size());
    return *name;
  }
  // A bare word may be a folder here as well as a name.
  if (const TableHandle here = AtPath(table); !is_quoted && store_->Stat(here.log().Locate(""))) {
    const auto entry = name->size() < 3 ? catalog_->Find(*Qualify(*name, database_)) : std::nullopt;
    if (!entry || IsSamePlace(entry->location, here.root())) return {"delta", table};
    throw Error(ErrorCode::kInvalidArgument,
                Format("'{}' is both a folder here and a table in {}", stem, catalog_->Description()),
                Format("write ./{} or {}", stem, Qualify(*name, database_)->Text()));
  }
  name->back() += table.substr(stem.size());
  return *name;
}

DatabaseName TableSession::QualifyDatabase(const NameParts& name) const {
  if (name.size() > 2) {
    throw Error(ErrorCode::kInvalidArgument, Format("{} has too many parts for a database", PathText(name)));
  }
  const std::string catalog = name.size() == 2 ? Lower(name[0]) : database_.catalog;
  return {catalog == "spark_catalog" ? catalog_->default_catalog() : catalog, Lower(name.back())};
}

std::optional<TableName> TableSession::Qualify(const NameParts& name, const DatabaseName& current) const {
  if (IsPath(name)) return std::nullopt;
  if (name.size() > 3) {
    throw Error(ErrorCode::kInvalidArgument, Format("{} has too many parts for a table", PathText(name)),
                "a name is table, database.table or catalog.database.table");
  }
  DatabaseName database = current;
  if (name.size() == 2) database.database = Lower(name[0]);
  if (name.size() == 3) database = QualifyDatabase({name[0], name[1]});
  return TableName{database, Lower(name.back())};
}

TableHandle TableSession::AtPath(const std::string& path) const {
  if (held_) return held_->OpenPath(path, context_);
  TableHandle literal(context_, store_, NormalizeLocation(path), engine_);
  std::string root = literal.root();
  const std::optional<Ref> pinned = TakeRefSuffix(root, context_->zone());
  if (dry_run_ != nullptr) dry_run_->UsesFiles(root);
  // As in Spark, a table whose folder really has such a name wins.
  if (!pinned || literal.log().Exists()) return literal;
  TableHandle table = literal.Sibling(NormalizeLocation(root));
  table.pinned = pinned;
  return table;
}

TableHandle TableSession::AtEntry(const TableName& name, const CatalogEntry& entry) const {
  RequireUnconfined("open " + name.Text());
  if (dry_run_ != nullptr) dry_run_->UsesFiles(entry.location);
  TableHandle table(context_, entry.store ? entry.store : store_, entry.location, engine_, entry.committer);
  table.name = name.Text();
  return table;
}

TableHandle TableSession::Open(const NameParts& name, const DatabaseName& current) const {
  TableHandle table = OnBranch(OpenItself(name, current));
  if (dry_run_ != nullptr) dry_run_->UsesFiles(table.root());
  return table;
}

TableHandle TableSession::OpenItself(const NameParts& name, const DatabaseName& current) const {
  std::optional<TableName> full = Qualify(name, current);
  if (!full) return AtPath(name[1]);
  if (held_) return held_->OpenName(*full, context_);
  const std::optional<Ref> pinned = TakeRefSuffix(full->table, context_->zone());
  TableHandle table = AtEntry(*full, Require(*full));
  table.pinned = pinned;
  return table;
}

TableHandle TableSession::ToChange(const TableHandle& table) const {
  RequireOnBranch(table);
  if (dry_run_ == nullptr) return table;
  dry_run_->UsesFiles(table.root());
  dry_run_->ChangesTable(table.root());
  return table.Rehearsal();
}

std::optional<CatalogEntry> TableSession::Find(const TableName& name) const {
  if (dry_run_ != nullptr) dry_run_->UsesName(name);
  return catalog().Find(name);
}

bool TableSession::HasDatabase(const DatabaseName& name) const {
  if (dry_run_ != nullptr) dry_run_->UsesDatabase(name);
  return std::ranges::count(catalog().Databases(name.catalog), name.database) > 0;
}

CatalogEntry TableSession::Require(const TableName& name) const {
  if (auto entry = Find(name)) return *entry;
  const std::string hint =
      "SHOW TABLES lists the names, and SHOW TABLES DROPPED those that can be undropped; a path "
      "needs a slash, and in SQL is delta.`/data/orders`";
  throw Error(ErrorCode::kNotFound,
              Format("there is no table {} in {}", name.Text(), catalog_->Description()),
              SuggestTables(*catalog_, name, hint));
}

Destination TableSession::Place(const NameParts& name, const std::optional<std::string>& location) const {
  const auto wanted = location ? std::optional(NormalizeLocation(*location)) : std::nullopt;
  std::optional<TableName> full = Qualify(name, database_);
  const auto locate = [&]() -> Destination {
    if (!full) return {AtPath(name[1])};
    if (TakeRefSuffix(full->table, context_->zone())) return {Open(name, database_)};
    if (const auto entry = Find(*full)) return {AtEntry(*full, *entry), nullptr, entry->is_managed};
    if (!wanted && catalog_->reserves_places()) {
      if (dry_run_ != nullptr) {
        throw Error(
            ErrorCode::kUnsupported,
            Format("a dry run cannot create {}: the catalog would reserve a folder for it", full->Text()),
            "try the statement with a LOCATION");
      }
      context_->RequireWritable("create " + full->Text());
    }
    CatalogEntry entry = catalog_->Place(*full, wanted);
    if (entry.is_managed) entry.location = UnmarkedFolder(*store_, entry.location);
    return {AtEntry(*full, entry), nullptr, entry.is_managed, std::pair(*full, entry)};
  };
  Destination to = locate();
  RequireUnpinned(to.table);
  if (!context_->options().branch.empty() && (to.new_name || !to.table.log().Exists())) {
    throw Error(ErrorCode::kDenied,
                Format("cannot create {} on a branch", to.table.name.value_or(to.table.root())),
                "leave the branch first; to clone a branch, name it by its location");
  }
  to.table = OnBranch(to.table);
  RequireOnBranch(to.table);
  to.state = to.table.LatestIfExists();
  // A table that has a store of its own has the catalog's credentials, which reach no other folder.
  if (!to.state && &to.table.store() == store_.get()) RequireClearOfArchives(to.table);
  if (!to.new_name || !to.is_managed) return to;
  if (to.state && !catalog_->Find(*full)) {
    throw Error(ErrorCode::kAlreadyExists,
                Format("cannot create {}: {} holds another table", full->Text(), to.table.root()),
                "give that table a name with CREATE TABLE ... LOCATION, or choose another name");
  }
  if (!to.state) RequireVacant(to.table);
  return to;
}

void TableSession::Register(const Destination& destination) const {
  if (!destination.new_name) return;
  const auto& [name, entry] = *destination.new_name;
  if (dry_run_ != nullptr) return dry_run_->ChangesName(name);
  if (entry.committer) return;
  context_->RequireWritable("name a table");
  try {
    catalog_->Register(name, entry, &destination.table.Latest()->definition());
  } catch (const Error& error) {
    throw Error(error.code(),
                Format("the table is committed at {}, but recording its name failed: {}",
                       destination.table.root(), error.what()),
                "do not write it again; if SHOW TABLES lacks it, name it with CREATE TABLE ... LOCATION");
  }
}

Stream TableSession::WriteTo(const std::string& table,
                             const std::function<Stream(const Destination&)>& write) const {
  const Destination to = Place(ParseArgument(table));
  Stream result = write(to);
  Register(to);
  if (to.new_name) context_->Note(Format("created {} at {}", *to.table.name, to.table.root()));
  return result;
}

}  // namespace upriver
