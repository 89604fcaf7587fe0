#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "ops/sets/table_group.h"
#include "session/table_session.h"

namespace upriver {

/// A fixed set of tables that many sessions share, and are confined to. See `TableSession::Confine`. The ones
/// that were last opened remember what they have read. Thread-safe.
class HeldTables {
 public:
  struct Member {
    std::string label;     ///< Its name, or its path below the folder that holds them all.
    std::string sql_name;  ///< A folder with a plain name goes by that name, as well as by its path.
    TableHandle table;
  };

  /// `session` is the one that found the tables.
  HeldTables(const TableSession& session, const TableGroup& tables);

  const std::vector<Member>& members() const { return members_; }
  const EnginePtr& engine() const { return engine_; }
  /// Throws kNotFound.
  const Member& Labelled(const std::string& label) const;

  /// These two throw kDenied for any other table, without looking whether it exists.
  TableHandle OpenName(const TableName& name, const ContextPtr& context) const;
  TableHandle OpenPath(const std::string& path, const ContextPtr& context) const;
  /// `action` completes "cannot ...".
  Error Refusal(std::string_view action) const;

 private:
  using Index = std::map<std::string, std::size_t>;

  TableHandle Open(const Index& index, std::string text, const ContextPtr& context) const;

  EnginePtr engine_;
  std::vector<Member> members_;
  Index by_label_;
  Index by_name_;
  Index by_location_;

  mutable std::mutex mutex_;
  mutable std::deque<std::pair<std::size_t, TableHandle>> recent_;  ///< The last one opened comes first.
};

}  // namespace upriver
