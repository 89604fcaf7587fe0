#include "sql/relations.h"

#include <algorithm>

#include "base/text.h"
#include "input/input_file.h"
#include "ops/look/describe.h"
#include "scan/table_scan.h"
#include "sql/constant.h"
#include "sql/file_metadata.h"
#include "sql/table_functions.h"
#include "table/reference.h"

namespace upriver {
namespace {

/// Whether this is ``csv.`path` `` or the like, and not a table in a database called csv.
bool IsFile(const NameParts& name) {
  static const std::vector<std::string> kFormats = {"arrow", "csv", "json", "jsonl", "parquet", "tsv"};
  return name.size() == 2 && std::ranges::count(kFormats, Lower(name[0])) > 0 &&
         name[1].find_first_of("./-") != std::string::npos;
}

}  // namespace

Relations::Relations(SqlSession& session)
    : session_(session), queries_(session.engine(), session.context()) {}

TranslateOptions Relations::Options(const Scope& scope) {
  if (scope.owner) owners_.push_back(*scope.owner);
  TranslateOptions options = queries_.translate_options();
  options.resolve = [this, &scope](const TableReference& reference) { return Resolve(reference, scope); };
  options.schema_of = [this](const std::string& relation) -> const Type* {
    if (query_columns_.contains(relation)) return &query_columns_.at(relation);
    return scans_.contains(relation) ? &scans_.at(relation)->definition().schema() : nullptr;
  };
  options.warn = [context = session_.context()](const std::string& message) { context->Warn(message); };
  options.on_collation = [this](const std::string& column) {
    if (refuses_collations_) RefuseCollation(column);
  };
  options.parameters = scope.parameters;
  options.user = Context::user();
  options.catalog = scope.database.catalog;
  options.database = scope.database.database;
  return options;
}

Stream Relations::Run(const std::string& query) const {
  Stream rows = queries_.Run(query);
  if (owners_.empty()) return rows;
  return MakeStream(rows->schema(), [owners = owners_, rows] { return Next(rows); });
}

bool Relations::IsView(const NameParts& name, const Scope& scope) const {
  return name.size() == 1 &&
         (scope.tables.contains(Lower(name[0])) || session_.views().contains(Lower(name[0])));
}

bool Relations::IsTable(const NameParts& name, const Scope& scope) const {
  return !IsView(name, scope) && !IsFile(name);
}

TableHandle Relations::OpenToRead(const NameParts& name, const Scope& scope) const {
  if (!IsTable(name, scope)) {
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("{} is a {}, not a Delta table", name.back(), IsFile(name) ? "file" : "temporary view"),
        "it has no versions and can only be queried; CREATE TABLE ... AS SELECT makes a table of it");
  }
  return session_.Open(name, scope.database);
}

TableHandle Relations::Open(const NameParts& name, const Scope& scope) const {
  return session_.ToChange(OpenToRead(name, scope));
}

Ref Relations::DefaultRef(const TableHandle& table) const {
  return session_.as_of() != nullptr ? Ref(session_.as_of()->VersionOf(table)) : Ref();
}

void Relations::CheckTagUse(const TableHandle& table, const Ref& ref) const {
  const DryRun* dry_run = session_.dry_run();
  if (dry_run != nullptr && std::holds_alternative<TagName>(ParseRef(ref, *session_.context())))
    dry_run->UsesTags(table.root());
}

Ref Relations::RefOf(const TableHandle& table, const TableReference& reference) const {
  Ref given;
  if (reference.version) given = *reference.version;
  if (reference.computed_version)
    given = Constant(queries_, *reference.computed_version).AsRef(*session_.context());
  if (reference.timestamp) given = Constant(queries_, *reference.timestamp).AsTime(*session_.context());
  const Ref ref = OneRef(table, given);
  CheckTagUse(table, ref);
  return ref.is_given() ? ref : DefaultRef(table);
}

Version Relations::LastVersion(const TableHandle& table) {
  std::optional<Version>& last = versions_[CanonicalLocation(table.root())].last;
  if (!last) last = ResolveVersion(table, {});
  return *last;
}

Version Relations::EndOfHistory(const TableHandle& table) {
  return session_.as_of() != nullptr ? session_.as_of()->VersionOf(table) : LastVersion(table);
}

Ref Relations::Fix(const TableHandle& table, const Ref& ref) {
  CheckTagUse(table, ref);
  const ParsedRef parsed = ParseRef(ref, *session_.context());
  const auto* relative = std::get_if<BeforeLatest>(&parsed);
  return relative != nullptr ? Ref(CountBack(table, LastVersion(table), *relative)) : ref;
}

StatePtr Relations::StateAt(const TableHandle& table, const Ref& ref) {
  Versions& versions = versions_[CanonicalLocation(table.root())];
  if (ref.value == Ref().value) {
    if (!versions.latest) Hold(versions.last ? table.At(*versions.last) : table.Latest());
    return versions.latest;
  }
  StatePtr& state = versions.past[ref.value];
  if (!state) state = ResolveState(table, Fix(table, ref));
  return state;
}

void Relations::Hold(const StatePtr& state) {
  Versions& versions = versions_[CanonicalLocation(state->root())];
  versions.latest = state;
  versions.last = state->version();
}

bool Relations::ReadsLatest(const TableHandle& table) const {
  const auto found = versions_.find(CanonicalLocation(table.root()));
  return found != versions_.end() && found->second.latest_is_read;
}

std::string Relations::Resolve(const TableReference& reference, const Scope& scope) {
  if (reference.kind == TableReference::Kind::kTable) return ResolveTable(reference, scope);
  if (reference.kind == TableReference::Kind::kFunction) {
    DeclaredRows result = CallTableFunction(session_, *this, reference, scope);
    return query_columns_.emplace(queries_.Store(result.rows), std::move(result.columns)).first->first;
  }
  const TableHandle table = OpenToRead(reference.name, scope);
  if (reference.kind == TableReference::Kind::kDetail) {
    return queries_.Store(Detail(table, *StateAt(table, RefOf(table, reference)), table.name));
  }
  RequireUnpinned(table);
  return queries_.Store(History(table, reference.limit, EndOfHistory(table)));
}

std::string Relations::ResolveTable(const TableReference& reference, const Scope& scope) {
  const NameParts& name = reference.name;
  const bool travels = reference.names_a_version();
  if (!travels && IsView(name, scope)) {
    const std::string key = Lower(name[0]);
    return scope.tables.contains(key) ? scope.tables.at(key) : ResolveView(key, session_.views().at(key));
  }
  if (!travels && IsFile(name)) {
    session_.RequireUnconfined("read the file " + name[1]);
    if (const DryRun* dry_run = session_.dry_run()) dry_run->UsesFiles(NormalizeLocation(name[1]));
    return queries_.Store(ReadInputFiles(session_.context(), {name[1]}, {.format = Lower(name[0])}));
  }
  const TableHandle table = OpenToRead(name, scope);
  const StatePtr state = StateAt(table, RefOf(table, reference));
  Versions& versions = versions_[CanonicalLocation(table.root())];
  versions.latest_is_read |= state->version() == versions.last;
  if (reference.wants_file_metadata && state->definition().schema().Find(kFileMetadataColumn) == nullptr) {
    RowsWithFileMetadata rows = ScanWithFileMetadata(table, state);
    return query_columns_.emplace(queries_.Bind(rows.source), std::move(rows.columns)).first->first;
  }
  return scans_.emplace(queries_.Bind(TableSource(table, state)), state).first->first;
}

std::string Relations::ResolveView(const std::string& name, const TempView& view) {
  if (std::ranges::count(open_views_, name) > 0) {
    throw Error(ErrorCode::kSql, Format("the view {} refers to itself", name),
                "give the new view another name");
  }
  open_views_.push_back(name);
  TranslatedQuery query = TranslateWithColumns(view.query, Options(view.scope));
  open_views_.pop_back();
  return Enclose(std::move(query), view.columns);
}

std::string Relations::Enclose(TranslatedQuery query, const std::vector<std::string>& names) {
  std::vector<Field>& fields = query.columns.fields;
  std::vector<std::string> quoted;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i < names.size()) fields[i].name = names[i];
    if (fields[i].name.empty()) fields[i].name = "''";
    quoted.push_back(QuoteIdentifier(fields[i].name));
  }
  std::string relation = Format("(SELECT * FROM ({}) AS v({}))", query.sql, Join(quoted));
  query_columns_[relation] = std::move(query.columns);
  return relation;
}

}  // namespace upriver
