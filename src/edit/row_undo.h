#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compare/key_undo.h"
#include "edit/edit_by_value.h"

namespace upriver {

/// A stretch of a table's history, in the columns of the version that is to be changed.
struct UndoStep {
  Comparison rows;
  StepRole role;
};

/// Every file that one of the steps reads.
std::vector<DataFile> FilesOfSteps(const std::vector<UndoStep>& steps);

/// The values of an identity column, both ends included, that are taken. A row that comes with one gets a new
/// one.
struct IssuedTwice {
  std::string column;
  std::int64_t least = 0;
  std::int64_t greatest = 0;
};

/// "fail", "skip" or "force".
const char* NameOf(OnConflict choice);

/// Which changes to undo. All of them, unless `where` or `columns` is set.
struct UndoScope {
  std::vector<std::string> key;
  /// The keys that had a row which matches this, before or after a bad step.
  std::string where;
  /// These cells of updated rows.
  std::vector<std::string> columns;
  OnConflict on_conflict = OnConflict::kFail;
  bool allows_duplicates = false;  ///< See `UndoRules` for these two.
  bool is_merge = false;
  std::vector<IssuedTwice> issued_twice;
};

/// A row that a bad step changed, and that was changed again.
struct UndoConflict {
  std::string key;          ///< As in "id = 7".
  std::string fate;         ///< What became of it.
  std::string encoded_key;  ///< Conflicts are listed in its order.
};

/// How `UndoScope::where` divides the rows that one bad step removed, and those that it added.
struct ConditionSplit {
  Version version = 0;
  std::int64_t old_matching = 0;
  std::int64_t old_others = 0;
  std::int64_t new_matching = 0;
  std::int64_t new_others = 0;
  /// The sum of the added rows' hashes, less that of the removed ones, in the columns that the condition
  /// names.
  std::uint64_t net_hash = 0;

  /// Whether the added rows hold the same values as the removed ones in those columns.
  bool keeps_values() const { return net_hash == 0; }
};

/// What an undo comes to, under the choice that was made about conflicts.
struct UndoCounts {
  static constexpr std::size_t kMostListed = 20;

  std::int64_t changed() const { return inserts + updates + deletes; }
  /// `numInsertedRows`, `numUpdatedRows` and `numDeletedRows`, then those of `edited`.
  Metrics MetricsWith(const EditCounts& edited) const;
  /// Adds those of the same undo for other keys.
  UndoCounts& operator+=(const UndoCounts& other);

  std::int64_t inserts = 0;
  std::int64_t updates = 0;
  std::int64_t deletes = 0;
  std::int64_t already_undone = 0;
  std::int64_t conflicts = 0;
  std::vector<UndoConflict> listed;  ///< The first of them.
  bool is_mirror = true;             ///< See `KeyUndo` for these four.
  bool misses_new_rows = false;
  std::int64_t shared_removals = 0;
  std::int64_t shared_additions = 0;
  std::int64_t renumbered = 0;  ///< The inserts that get a new identity value.
  std::vector<ConditionSplit> splits;
};

/// Undoes some steps of a table's history, row by row, and keeps the others. Making it reads the files.
class RowUndo {
 public:
  /// Gives the ledger of the bad steps if `only` is null, and then that of the others for at least those
  /// keys.
  using ReadLedger = std::function<RowLedger(const RowCodec& codec, const KeySelection* only)>;
  /// Gives, as inserts, at least those rows of the version that is to be changed for which `only` holds.
  using LatestRows = std::function<Comparison(const Predicate& only)>;

  /// `steps` are in order, and lead up to the version that is to be changed, whose columns are `schema`.
  /// `latest` is for a restore by key, which has one step. A key is then judged by its unchanged rows too.
  RowUndo(const TableHandle& table, const Type& schema, const std::vector<UndoStep>& steps,
          const UndoScope& scope, const LatestRows& latest = {});
  /// The same for steps whose files were read elsewhere. It covers the keys that the ledgers hold.
  RowUndo(TableHandle table, const Type& schema, std::vector<StepRole> roles, const UndoScope& scope,
          const ReadLedger& read, const LatestRows& latest = {});
  RowUndo(const RowUndo&) = delete;

  const UndoCounts& counts() const { return counts_; }
  const RowCodec& codec() const { return codec_; }
  /// Visits what `Apply` would do to each row, in order of the keys.
  void ForEachEdit(const std::function<void(const RowChange&)>& visit) const;
  // What `Apply` gives to `EditByValue`. The changes are valid as long as this is.
  const KeySelection& keys() const { return keys_; }
  const std::vector<bool>& written() const { return written_; }
  NextChange Changes() const;

  /// Every conflict: the key's columns, `_version` and `_conflict`.
  Stream Conflicts() const;
  /// Writes the files. The caller commits. For `origins`, see `AppendRows`.
  EditCounts Apply(Transaction& transaction, const std::vector<DataFile>& origins) const;
  /// For a caller that makes the same change by swapping files: writes just the change feed, and counts its
  /// files.
  std::int64_t WriteChanges(Transaction& transaction, const std::vector<DataFile>& origins) const;
  /// See `UndoRules`. It counts again.
  void TakeSharedRemovalsForConflicts();

 private:
  class Walk;

  void Choose(const std::string& where, const LatestRows& latest);
  /// Nothing if no key is given.
  std::optional<RowLedger> ReadLatest(const LatestRows& latest, const KeySelection& keys,
                                      Predicate only) const;
  void RequireNoRepeatedKey(const LatestRows& latest) const;
  void Count();
  void NoteWrittenCells(const RowChange& edit);
  /// The row that an insert brings, with NULL for each value that was issued twice. Nothing if it has none.
  std::optional<std::string> Renumbered(const RowChange& edit) const;

  TableHandle table_;
  RowCodec codec_;
  std::vector<StepRole> roles_;
  UndoRules rules_;
  std::vector<IssuedTwice> issued_twice_;
  std::optional<RowLedger> bad_;
  std::optional<RowLedger> others_;
  /// For each key of `bad_`, whether the condition takes it. Null if there is no condition.
  std::shared_ptr<const std::vector<bool>> chosen_;
  KeySelection keys_;
  UndoCounts counts_;
  std::vector<bool> written_;  ///< See `ValueEdits`.
};

}  // namespace upriver
