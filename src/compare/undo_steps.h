#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compare/row_diff.h"

namespace upriver {

/// What undoing one of a commit's changes takes, given what has happened since.
struct UndoStep {
  /// To make to the latest version: `before` is a row that it holds. A count of zero is nothing to do.
  RowChange edit{.count = 0};
  std::int64_t conflicts = 0;
  /// Rows that are already as the revert would leave them.
  std::int64_t already_undone = 0;
  /// The commit's row that this is about, and for a conflict what became of it.
  std::string row;
  std::string fate;
};

/// The three-way merge of a revert, one change of the commit at a time. The commit's difference and the
/// difference from it to the latest version are both in order of key, so they are read side by side. Looking
/// at that second difference, not at the latest rows, tells a commit's duplicate from the original.
class UndoSteps {
 public:
  UndoSteps(const ContextPtr& context, const RowDiff& commit, const RowDiff& since, OnConflict on_conflict);

  std::optional<UndoStep> Next();

 private:
  /// What has happened to one key.
  struct Since {
    bool is_untouched = true;
    std::int64_t after_gone = 0;   ///< Copies of the row that the commit left which are gone.
    std::int64_t before_back = 0;  ///< New copies of the row that it took away.
    std::int64_t new_rows = 0;
    std::optional<std::string> new_row;
  };

  const RowCodec& codec() const { return commit_.codec(); }
  Since TakeSince(const RowChange& change, std::string_view key);
  void UndoWholeRows(const RowChange& change, const Since& since, UndoStep& step) const;
  void UndoByKey(const RowChange& change, const Since& since, UndoStep& step) const;
  void UndoCells(const RowChange& change, const std::string& current, UndoStep& step) const;

  ContextPtr context_;
  RowChanges commit_;
  NetRows since_;
  bool forces_;
  /// The cells of the generated columns, each with those that it is computed from.
  std::map<std::size_t, std::vector<std::size_t>> generated_;
};

}  // namespace upriver
