#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace upriver {

/// What the statements of one script would have changed so far. Since a dry run commits nothing, a later
/// statement that used any of it would give another answer than in the real run, and so is refused.
class DryRun {
 public:
  // The current statement says what it would change. It may still use those things itself.
  void ChangesTable(const std::string& location);
  /// Takes back `ChangesTable`, since a new tag matters only to what looks at tags.
  void ChangesOnlyTags(const std::string& location);
  void ChangesTags(const std::string& location);
  void ChangesName(const TableName& name);
  void ChangesDatabase(const DatabaseName& name);
  /// For a statement that has no counts. `action` completes "it would ...".
  void Would(std::string action) { actions_.push_back(std::move(action)); }

  // Each of these throws if an earlier statement would have changed what is used.
  /// A table, or any other file or folder.
  void UsesFiles(const std::string& location) const;
  void UsesTags(const std::string& location) const;
  void UsesName(const TableName& name) const;
  void UsesDatabase(const DatabaseName& name) const;
  void ListsTables(const DatabaseName& database) const;
  void ListsDatabases() const;

  const std::vector<std::string>& actions() const { return actions_; }
  /// For a statement that is itself a DRY RUN, and so changes nothing in the real run either.
  void ForgetStatement() { current_.clear(); }
  void EndStatement();

 private:
  enum class Kind { kTable, kTags, kName, kDatabase };
  struct Change {
    Kind kind;
    std::string subject;  ///< A location or a name.
    std::size_t statement;
  };

  [[noreturn]] static void Refuse(const Change& change);

  std::vector<Change> earlier_;
  std::vector<Change> current_;
  std::vector<std::string> actions_;
  std::size_t statement_ = 1;
};

}  // namespace upriver
