#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compare/row_ledger.h"

namespace upriver {

/// How far an earlier revert went with each key that it touched, in the steps that it undid.
enum class RevertReach {
  kNoRevert,
  kAll,
  kAllButConflicts,
  /// It set back only some columns, or went by another key.
  kUnknown
};

/// The part that one step of a table's history plays in an undo.
struct StepRole {
  /// The version of a step to be undone. Any other step stays.
  std::optional<Version> bad;
  /// Whether an earlier revert has undone all of it that is asked for.
  bool is_undone = false;
  /// The later steps that are earlier reverts of it.
  std::vector<int> reverts;
  /// For a step that is such a revert.
  RevertReach reach = RevertReach::kNoRevert;
};

struct UndoRules {
  OnConflict on_conflict = OnConflict::kFail;
  /// If not empty, only these cells of updated rows are set back. One for each of the codec's `fields()`.
  std::vector<bool> cells;
  /// Whether a key may have gained several rows, as long as it had at most one before.
  bool allows_duplicates = false;
  /// Whether the one bad step leads from a branch's head back to its base. Conflicts are then worded for a
  /// merge, and with no key, a row that both sides added or removed is the same change.
  bool is_merge = false;
  bool shared_removals_conflict = false;  ///< Makes an exception of the removed ones.
};

/// What undoing the bad steps takes for one key, given what else has happened to it.
struct KeyUndo {
  /// To make to the latest version: each `before` is a row that it holds.
  std::vector<RowChange> edits;
  std::int64_t conflicts = 0;
  /// Rows that are already as the undo would leave them.
  std::int64_t already_undone = 0;
  /// Whether the edits are the bad steps run backwards, with nothing left out and nothing merged.
  bool is_mirror = true;
  /// Whether a row that a bad step wrote is gone.
  bool misses_new_row = false;
  /// In a merge with no key: the rows that both sides removed, and that both added.
  std::int64_t shared_removals = 0;
  std::int64_t shared_additions = 0;
  /// For a conflict: the bad version, and what became of its change.
  Version version = 0;
  std::string fate;
};

/// The three-way merge at the heart of a revert, a key at a time. With no key, each distinct row is its own.
class KeyUndoer {
 public:
  KeyUndoer(ContextPtr context, RowCodec codec, std::vector<StepRole> steps, UndoRules rules);

  /// `rows` are all that the steps did to one key, and are reordered. The result is valid until the next
  /// call.
  const KeyUndo& Undo(std::span<StepRow> rows);

 private:
  /// Rows with their net counts, in order of row.
  using Tally = std::vector<std::pair<std::string_view, std::int64_t>>;
  /// An insert, a delete, or with both rows an update.
  struct Change {
    std::optional<std::string_view> before;
    std::optional<std::string_view> after;
    std::int64_t count = 1;
  };
  /// What `since_` says of one change.
  struct Since {
    std::int64_t after_gone = 0;   ///< Copies of the row that it left which are gone.
    std::int64_t before_back = 0;  ///< New copies of the row that it took away.
    std::int64_t new_rows = 0;
    std::optional<std::string_view> new_row;
  };
  /// What an earlier revert did to the key.
  struct EarlierRevert {
    bool left_nothing = false;  ///< In the steps that it undid.
    /// Its edit, less what has been put down to the bad steps so far.
    Tally unexplained;
  };

  static void Settle(Tally& tally);
  static void Add(Tally& tally, std::span<const StepRow> rows, int sign = 1);
  /// Nothing if the tally is more than one change.
  std::optional<Change> AsChange(const Tally& tally) const;

  bool UndoAtOnce(std::span<const StepRow> rows);
  void UndoInTurn(std::span<StepRow> rows);
  void FindEarlierReverts(std::span<const StepRow> rows);
  /// Those of the step's earlier reverts that touched the key.
  std::vector<int> RevertsOf(int step) const;
  bool WasUndoneWhole(int step) const;
  bool JoinEarlier(int later, std::span<const StepRow> step);
  bool LeaveOutReverted(int step, Change& change, std::vector<bool>& cells);
  void LeaveOutRevertedCells(const Change& update, Tally& unexplained, std::vector<bool>& cells);
  /// Valid for the key in hand.
  std::string_view RowOf(const std::vector<std::string_view>& cells);
  Since SinceOf(const Change& change) const;
  void UndoWholeRows(const Change& change, Version version);
  std::string FateOfRow(const Change& change, std::int64_t new_rows) const;
  void UndoByKey(const Change& change, const std::vector<bool>& cells, Version version);
  /// `current`, with the change taken out of it. Describes the cells that have changed again in `clashes`.
  std::string_view UndoCells(const Change& change, std::string_view current, const std::vector<bool>& cells,
                             std::vector<std::string>& clashes);
  void Edit(const Change& edit);
  void Conflict(std::int64_t rows, Version version, std::string fate);

  ContextPtr context_;
  RowCodec codec_;
  std::vector<StepRole> steps_;
  UndoRules rules_;
  /// The cells of the generated columns, each with those that it is computed from.
  std::map<std::size_t, std::vector<std::size_t>> generated_;

  // Of the key in hand.
  Tally change_;  ///< What is being undone.
  Tally since_;   ///< From just after that, to the latest version with `edits_` made.
  Tally edits_;
  std::map<int, EarlierRevert> reverts_;  ///< Those that touched it, by their steps.
  std::deque<std::string> merged_rows_;
  KeyUndo undo_;
};

}  // namespace upriver
