#pragma once

#include <map>
#include <string>
#include <vector>

#include "sql/sql_session.h"

namespace upriver {

/// What one statement reads. It keeps one latest version of each table and one current time, however often
/// the statement, or a view inside it, names them.
class Relations {
 public:
  explicit Relations(SqlSession& session);
  Relations(const Relations&) = delete;

  const Queries& queries() const { return queries_; }
  /// For text written in `scope`. Both must outlive the result.
  TranslateOptions Options(const Scope& scope);
  /// From now on, text that depends on a collation is refused instead of warned of.
  void RefuseCollations() { refuses_collations_ = true; }
  /// Runs a translated query. The result keeps alive all that it reads.
  Stream Run(const std::string& query) const;

  /// The DuckDB text of a table, view, file or table function.
  std::string Resolve(const TableReference& reference, const Scope& scope);
  std::string ResolveView(const std::string& name, const TempView& view);
  /// The query as a relation, whose CHAR(n) and collated columns a query that reads it will know for such.
  std::string Enclose(TranslatedQuery query, const std::vector<std::string>& names = {});
  /// Whether the name is that of a temporary view or a bound table.
  bool IsView(const NameParts& name, const Scope& scope) const;
  /// Whether it is neither that nor a file's.
  bool IsTable(const NameParts& name, const Scope& scope) const;

  /// Refuses a view or a file.
  TableHandle OpenToRead(const NameParts& name, const Scope& scope) const;
  /// The same, for a table that the statement changes. In a dry run the handle is a rehearsal.
  TableHandle Open(const NameParts& name, const Scope& scope) const;
  /// The version that is read where none is named: the latest, unless the script is run as of a reference.
  Ref DefaultRef(const TableHandle& table) const;
  /// What AS OF or an `@` suffix names, or else the default.
  Ref RefOf(const TableHandle& table, const TableReference& reference) const;
  /// `latest` or `latest~2` as a number, and any other reference as it is.
  Ref Fix(const TableHandle& table, const Ref& ref);
  /// The newest version that the table's history shows.
  Version EndOfHistory(const TableHandle& table);
  StatePtr StateAt(const TableHandle& table, const Ref& ref);
  /// Makes `state` the latest version for the rest of the statement.
  void Hold(const StatePtr& state);
  /// Whether a query so far reads the table's latest version.
  bool ReadsLatest(const TableHandle& table) const;

 private:
  struct Versions {
    std::optional<Version> last;
    StatePtr latest;
    bool latest_is_read = false;
    std::map<decltype(Ref::value), StatePtr> past;
  };

  void CheckTagUse(const TableHandle& table, const Ref& ref) const;
  Version LastVersion(const TableHandle& table);
  std::string ResolveTable(const TableReference& reference, const Scope& scope);

  SqlSession& session_;
  Queries queries_;
  std::map<std::string, StatePtr> scans_;      ///< By the text of their relations.
  std::map<std::string, Type> query_columns_;  ///< Likewise.
  std::map<std::string, Versions> versions_;   ///< By canonical location.
  std::vector<std::string> open_views_;
  std::vector<Queries> owners_;
  bool refuses_collations_ = false;
};

}  // namespace upriver
