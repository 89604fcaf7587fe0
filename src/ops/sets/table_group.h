#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/stream.h"
#include "table/table_handle.h"
#include "write/staged_commit.h"

namespace upriver {

/// The tables that a pattern matched, or one table that was named outright. For the latter, everything here
/// behaves as if there were no group: no column `table`, and no name before notices and errors.
class TableGroup {
 public:
  using OnError = std::function<void(const Error&)>;
  /// Matches the group's pattern anew, for a caller.
  using Matcher = std::function<TableGroup(const ContextPtr&)>;

  explicit TableGroup(const TableHandle& table)
      : context_(table.shared_context()), tables_{table}, labels_{table.root()} {}
  /// `found` is by label. `failed` are the tables that matched and could not be opened.
  TableGroup(ContextPtr context, const std::map<std::string, TableHandle>& found,
             const std::map<std::string, Error>& failed, Matcher matcher = {});

  /// For what concerns the whole group.
  const Context& context() const { return *context_; }
  bool is_pattern() const { return is_pattern_; }
  std::size_t size() const { return tables_.size(); }
  const TableHandle& table(std::size_t i) const { return tables_[i]; }
  const std::string& label(std::size_t i) const { return labels_[i]; }

  /// The tables that the pattern matches now. Throws kNotFound if there is none.
  TableGroup MatchedAgain() const { return matcher_ ? matcher_(context_) : *this; }
  /// The same tables, for a caller with its own options, or for a dry run.
  TableGroup For(const CallOptions& options) const;
  TableGroup Rehearsal() const;
  /// A time such as "2 hours ago" as one instant for all the tables, and any other reference as it is.
  Ref OneInstant(const Ref& ref) const;
  /// Each table's key: its own among `keys`, or else `key`. Throws if one of `keys` names no table.
  std::vector<std::vector<std::string>> Keys(const std::vector<std::string>& key,
                                             const TableKeys& keys) const;

  /// Reads all the tables. One that fails is left out and passed to `on_error`; if there is no `on_error`,
  /// the result throws once the other tables' rows have been read.
  Stream Read(const std::function<Stream(const TableHandle&)>& read, const OnError& on_error) const;

  /// The group as a change needs it: each table once, whatever its names, with a share of the memory limit.
  /// Throws if one could not be opened.
  TableGroup ForChange() const;
  /// Calls `work` for each table, several at a time. It must not change any. A failure says that nothing was
  /// changed.
  void ForEach(const std::function<void(std::size_t)>& work) const;
  /// Commits one table after another, and tells `on_landed` of each. It first checks that no commit since a
  /// table was read conflicts with its change. A failure says which have landed.
  void Commit(const std::vector<StagedCommit>& commits,
              const std::function<void(std::size_t, Version)>& on_landed) const;

  /// The tables' results, which have the same columns, as one. A null result is left out.
  Stream Join(const std::vector<Stream>& results) const;
  /// The same for results whose columns differ. They are matched by name.
  Stream JoinByName(const std::vector<Stream>& results) const;

 private:
  int Threads() const;

  ContextPtr context_;
  bool is_pattern_ = false;
  std::vector<TableHandle> tables_;
  std::vector<std::string> labels_;
  std::vector<Error> failures_;
  Matcher matcher_;
};

}  // namespace upriver
