#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/job.h"
#include "server/shelf.h"
#include "session/held_tables.h"
#include "upriver/session.h"

namespace upriver::server {

class DiffSpool;
struct HeldPlan;

struct Download {
  std::string sql;
  std::string format;
};

/// What all the requests to one server share.
struct Lake {
  Options given;       ///< As the user started it, for the commands that the page offers to copy.
  ContextPtr context;  ///< Read-only, unless changes are allowed.
  StorePtr store;
  std::string pattern;
  std::shared_ptr<const HeldTables> tables;
  std::vector<Error> failures;  ///< Of the tables that matched and could not be opened.

  Shelf<const DiffSpool> diffs{"diff", 8};
  Shelf<HeldPlan> plans{"plan", 4};
  Shelf<const Download> downloads{"download", 8};
};

/// One request for data: its arguments, and the tables as it sees them. Cheap to copy.
class Call {
 public:
  Call(Lake& lake, std::shared_ptr<Job> job, PageJson arguments);

  Lake& lake() const { return *lake_; }
  const std::shared_ptr<Job>& job() const { return job_; }
  const Context& context() const { return *context_; }
  /// The same request, about another table.
  Call About(const std::string& label) const;

  // An argument that is absent gives an empty value, and one of another type throws.
  std::string Text(const char* name) const;
  std::vector<std::string> Texts(const char* name) const;
  bool Flag(const char* name) const;
  /// Never negative.
  std::optional<std::int64_t> Count(const char* name) const;
  std::optional<Ref> Reference(const char* name) const;
  /// This one throws if it is absent.
  Version RequiredVersion(const char* name) const;

  /// A new session, which reaches only the lake's tables.
  Session session() const;
  /// The table that the argument `table` names.
  const HeldTables::Member& member() const;
  Table table() const;
  /// The same table, for what the public API does not give.
  TableHandle handle() const;
  /// The argument `key`, or else the key that the table has now, without the note that the library would add.
  std::vector<std::string> Key() const;
  /// The table's own key at one version.
  std::vector<std::string> KeyOf(const TableState& state) const;

 private:
  std::shared_ptr<SqlSession> ConfinedSession() const;
  ContextPtr QuietContext() const;

  Lake* lake_;
  std::shared_ptr<Job> job_;
  PageJson arguments_;
  ContextPtr context_;
};

}  // namespace upriver::server
