#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "edit/row_edit.h"
#include "write/append.h"

namespace upriver {

/// The relation of changes that `RowEdit::Apply` describes, and the part of its work that needs no log.
class ListedChanges {
 public:
  /// Gives the file that a value of kFileField stands for.
  using FileOf = std::function<const DataFile&(std::int64_t)>;

  /// Updates leave the columns in `kept` as they are.
  ListedChanges(Queries queries, DefinitionPtr definition, std::string relation,
                const std::set<std::string>& kept = {});

  std::int64_t touched_files() const { return touched_files_; }
  /// Makes the updates and deletes in files of this version, and lists in `written` what comes and goes.
  EditCounts EditFiles(const TableHandle& table, Version version, const FileOf& file_of,
                       Actions& written) const;
  /// The rows to insert. Null if the relation lacks a column, and so can hold none.
  Stream Inserts() const;

 private:
  std::string Select(const std::string& columns, const char* comparison, RowAction action) const;

  Queries queries_;
  DefinitionPtr definition_;
  std::string relation_;
  std::int64_t touched_files_;
  Type edits_;               ///< The columns of an `EditQueue`.
  std::vector<int> edited_;  ///< For each of their values, its index in the table.
  bool has_whole_rows_ = true;
};

EditCounts CountsOf(const Appended& inserted);

}  // namespace upriver
