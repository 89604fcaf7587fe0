#include "session/table_pattern.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/parallel.h"
#include "base/text.h"
#include "session/dropped_tables.h"
#include "session/on_branch.h"

namespace upriver {
namespace {

struct Matches {
  std::map<std::string, TableHandle> found;
  std::map<std::string, Error> failed;
};

bool HasStar(std::string_view text) { return text.find('*') != std::string_view::npos; }

bool Fits(const std::string& name, const std::string& pattern) {
  std::string escaped;
  for (const char c : pattern) {
    if (c == '?' || c == '[' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return fnmatch(escaped.c_str(), name.c_str(), 0) == 0;
}

/// `names` is called only if the part has a star.
template <typename Names>
std::vector<std::string> NamesFitting(const std::string& part, const Names& names) {
  if (!HasStar(part)) return {part};
  std::vector<std::string> fitting = names();
  std::erase_if(fitting, [&](const std::string& name) { return !Fits(name, part); });
  return fitting;
}

/// Hidden folders hold what belongs to a table or a warehouse, such as dropped tables.
std::vector<std::string> VisibleFolders(Store& store, const std::string& parent) {
  std::vector<std::string> names;
  for (const ObjectInfo& object : store.List(parent, {})) {
    if (object.is_folder && !object.name.starts_with('.') && !object.name.starts_with('_'))
      names.push_back(object.name);
  }
  return names;
}

/// On an object store, a dropped table's files stay where they were.
bool IsDropped(const TableSession& session, const std::string& folder) {
  const DroppedTables dropped(session);
  return std::ranges::any_of(dropped.List(),
                             [&](const DroppedTable& table) { return dropped.Locate(table) == folder; });
}

Matches MatchFolders(const TableSession& session, const std::string& pattern) {
  const std::size_t slash = pattern.rfind('/', pattern.find('*'));
  const std::string start = slash == std::string::npos ? "." : pattern.substr(0, slash + 1);
  if (start.ends_with("://")) {
    throw Error(ErrorCode::kInvalidArgument, Format("'{}' has a * in place of a bucket", pattern),
                "name the bucket, as in s3://lake/gold/*");
  }
  std::vector<std::string> folders = {NormalizeLocation(start)};
  for (const std::string& part : Split(pattern.substr(slash + 1), '/')) {
    if (part.empty()) continue;
    for (const std::string& parent : std::exchange(folders, {})) {
      for (const std::string& name :
           NamesFitting(part, [&] { return VisibleFolders(*session.store(), parent); }))
        folders.push_back(JoinLocation(parent, name));
    }
  }

  Matches matches;
  std::mutex mutex;
  ParallelFor(folders.size(), IoThreads(*session.context(), start), [&](std::size_t i) {
    const TableHandle table(session.context(), session.store(), folders[i], session.engine());
    try {
      if (!table.log().StatCommit(0) && !table.log().Exists()) return;
      const bool may_be_dropped = HasDropMarker(table.store(), folders[i]);
      const std::lock_guard lock(mutex);
      if (may_be_dropped && IsDropped(session, folders[i])) return;
      matches.found.emplace(folders[i], table);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      const std::lock_guard lock(mutex);
      matches.failed.emplace(folders[i], error);
    }
  });
  return matches;
}

void MatchInDatabase(const TableSession& session, const DatabaseName& database, const std::string& part,
                     bool names_catalog, Matches& matches) {
  Catalog& catalog = session.catalog();
  for (const std::string& table : NamesFitting(part, [&] { return catalog.Tables(database); })) {
    const TableName name{database, table};
    const std::string label = names_catalog ? name.Text() : Format("{}.{}", database.database, table);
    try {
      if (const auto entry = catalog.Find(name)) matches.found.emplace(label, session.AtEntry(name, *entry));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      if (error.code() == ErrorCode::kUnsupported) {
        session.context()->Note(Format("{} is left out: {}", label, error.what()));
      } else {
        matches.failed.emplace(label, error);
      }
    }
  }
}

Matches MatchNames(const TableSession& session, std::string pattern) {
  std::erase(pattern, '`');
  const NameParts parts = Split(pattern, '.');
  const TableName wanted = session.Qualify(parts, session.database()).value();
  Catalog& catalog = session.catalog();
  Matches matches;
  for (const std::string& name : NamesFitting(wanted.parent.catalog, [&] { return catalog.Catalogs(); })) {
    for (const std::string& database :
         NamesFitting(wanted.parent.database, [&] { return catalog.Databases(name); }))
      MatchInDatabase(session, {name, database}, wanted.table, parts.size() == 3, matches);
  }
  return matches;
}

}  // namespace

TableGroup OpenTables(const TableSession& session, const std::string& argument) {
  const TableHandle table = session.OpenItself(session.ParseArgument(argument), session.database());
  if (!HasStar(argument) || table.name) return TableGroup(OnBranch(table));
  const std::string pattern = session.ParseArgument(argument).back();
  const bool is_path = pattern.find('/') != std::string::npos || Lower(argument).starts_with("delta.");
  const bool has_star_in_bucket = IsRemote(pattern) && HasStar(Split(pattern, '/')[2]);
  if (!has_star_in_bucket && table.log().Exists()) return TableGroup(OnBranch(table));
  Matches matches = is_path ? MatchFolders(session, pattern) : MatchNames(session, pattern);
  if (matches.found.empty() && matches.failed.empty()) {
    throw Error(ErrorCode::kNotFound,
                Format("no table {}matches '{}'",
                       is_path ? "" : Format("in {} ", session.catalog().Description()), pattern),
                "a pattern is of names, as in 'silver.*', or with a slash of folders, as in './lake/*'");
  }
  for (auto& [label, match] : matches.found) match = OnBranch(match);
  // The group outlives this call, and the session may by then be at work on another thread.
  const auto match_again = [store = session.store(), database = session.database(),
                            argument](const ContextPtr& context) {
    TableSession own(context, store);
    own.Use(database);
    return OpenTables(own, argument);
  };
  return {session.context(), matches.found, matches.failed, match_again};
}

}  // namespace upriver
