#pragma once

#include <map>
#include <string>
#include <unordered_set>

#include "compare/file_diff.h"
#include "edit/revert_workers.h"

namespace upriver {

/// Undoes commits by putting their old files in place of their new ones, without writing a row. That is right
/// if the undo is their exact mirror and no other commit has touched those files.
class FileSwap {
 public:
  FileSwap(TableHandle table, StatePtr latest) : table_(std::move(table)), latest_(std::move(latest)) {}

  // Each step of the history from the first bad commit on, in order.
  void AddBad(const FileDiff& files);
  void AddOther(const FileDiff& files);

  /// What the bad commits did together.
  FileDiff Net() const;
  /// Whether the swap gives the same table, and the same change feed, as editing rows would.
  bool IsPossible() const;
  /// The caller commits, and has checked that the old files are there.
  EditCounts Apply(Transaction& transaction, RevertWorkers& workers) const;

 private:
  TableHandle table_;
  StatePtr latest_;
  FileDiff versions_;  ///< The first version and the last, with no files.
  // By `FileKey`.
  std::map<std::string, DataFile> old_files_;
  std::map<std::string, DataFile> new_files_;
  // By `PathKey`.
  std::unordered_set<std::string> bad_paths_;
  std::unordered_set<std::string> other_paths_;
  bool has_one_definition_ = true;
};

}  // namespace upriver
